// What PyTorch's allocator reports in a Kineto trace.
#pragma once

#include "common/import/formats/kineto_gpu.h"

namespace kernwire::readers {

class KinetoMemory {
 public:
  explicit KinetoMemory(SourceWriter& writer) : writer_(writer) {}

  // Takes any instant event. Returns true if it used the event up, so that no mark is needed.
  bool add(const KinetoEvent& event, int64_t process);
  // Notes the requests that failed.
  void finish();

 private:
  void add_totals(const KinetoEvent& event, const LaneKey& lane);
  void add_refusal(const KinetoEvent& event, const LaneKey& lane, int64_t bytes);

  struct Refusal {
    int64_t time = INT64_MIN;
    int64_t device = kNull;
    int64_t bytes = 0;
    int64_t allocated = kNull;
    int64_t reserved = kNull;
  };

  SourceWriter& writer_;
  int64_t refusals_ = 0;
  Refusal last_refusal_;
};

}  // namespace kernwire::readers
