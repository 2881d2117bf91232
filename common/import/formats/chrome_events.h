#pragma once

#include <deque>
#include <map>

#include "common/import/formats/autograd_events.h"
#include "common/import/formats/kineto_events.h"
#include "common/import/formats/xla_events.h"

namespace kernwire::readers {

// Hands each event of a Chrome trace to the reader for its writer and its process.
class ChromeEvents {
 public:
  explicit ChromeEvents(SourceWriter& writer);

  // The process that the trace's top-level properties describe.
  int64_t process() const { return workers_.front().process(); }
  void add(KinetoEvent event);
  void set_base_time(int64_t nanoseconds) { base_time_ = nanoseconds; }
  void finish();

 private:
  KinetoEvents& worker_labelled(std::string_view label);
  void shift_times();
  void set_ranks();

  SourceWriter& writer_;
  KinetoStacks stacks_{writer_};
  std::deque<KinetoEvents> workers_;
  // SGLang merges its ranks' traces into one, and turns the pid 4001 into "[TP01] 4001".
  std::map<std::string, KinetoEvents*, std::less<>> by_label_;
  XlaEvents xla_;
  AutogradEvents autograd_;
  int64_t base_time_ = 0;
  int64_t latest_start_ = 0;
  bool is_from_pytorch_ = false;
  int64_t spans_ = 0;
};

}  // namespace kernwire::readers
