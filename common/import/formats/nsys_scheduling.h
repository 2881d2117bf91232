#pragma once

#include <set>

#include "common/import/formats/cupti_tables.h"
#include "common/import/formats/spilled.h"

namespace kernwire::readers {

// nsys samples a thread only while it is on a core, and lists each time that it came and went.
// Those events give the time that one sample stands for, and samples for the time off the core.
class NsysScheduling {
 public:
  using Threads = std::set<std::pair<int64_t, int64_t>>;  // process and thread

  NsysScheduling(CuptiTables& tables, SourceWriter& writer) : tables_(tables), writer_(writer) {}

  void count_sample(const Database::Row& row, int64_t process);
  bool has_samples() const { return samples_ > 0; }
  // Call it after all samples were counted. Only the waits of `watched` threads are kept, since
  // most of a process's other threads sleep all the time.
  void read(Database& database, const Threads& watched);

  // The sampled processes' time on cores, for each sample. kNull if the file has no such events.
  int64_t period() const;
  void add_waiting_samples();

 private:
  struct Wait {
    ThreadKey thread;
    Span span;
    const Name* state = nullptr;
  };

  const Name* state_after(const Database::Row& row);

  CuptiTables& tables_;
  SourceWriter& writer_;
  std::map<int64_t, int64_t> sampled_processes_;  // ordinals, by pid
  int64_t samples_ = 0;
  int64_t switches_ = 0;
  // Doubles, since a corrupt file's times could overflow a sum.
  double running_ns_ = 0;
  double waiting_ns_ = 0;
  SpilledList<Wait> waits_;
};

}  // namespace kernwire::readers
