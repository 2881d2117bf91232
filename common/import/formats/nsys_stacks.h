#pragma once

#include <set>

#include "common/import/formats/cupti_tables.h"
#include "common/import/formats/spilled.h"

namespace kernwire::readers {

// The backtraces of CUDA calls in an nsys export, and its samples of threads. nsys stores a chain
// of frames for each of these, so they are matched on disk.
class NsysStacks {
 public:
  using Row = Database::Row;
  // The thread of a row, whose process is added to the file's if it is new.
  using ThreadOf = std::function<ThreadKey(const Row&)>;

  NsysStacks(Database& database, CuptiTables& tables, SourceWriter& writer)
      : database_(database), tables_(tables), writer_(writer) {}

  // `chain` is the row's callchainId. The call reaches the writer by finish_calls() at the latest.
  void add_call(const ApiCall& call, int64_t chain);
  // Some versions put the chain in a second row, which has the call's correlation.
  void add_backtrace(ThreadKey thread, int64_t correlation, int64_t chain);
  void finish_calls();
  // Call it after the calls were added.
  void read_samples(const ThreadOf& thread_of);

 private:
  struct CallRow {
    ApiCall call;
    int64_t chain = kNull;
    bool is_call = true;

    bool operator<(const CallRow& other) const {
      return std::tie(call.thread.process, call.correlation, is_call) <
             std::tie(other.call.thread.process, other.call.correlation, other.is_call);
    }
  };

  Database& database_;
  CuptiTables& tables_;
  SourceWriter& writer_;
  const bool has_backtraces_ = database_.has("CUDA_CALLCHAINS");
  bool names_chain_0_ = false;  // a backtrace's own row does
  SpilledSorter<CallRow> calls_;
  std::set<std::pair<int64_t, int64_t>> calling_threads_;  // process and thread
};

}  // namespace kernwire::readers
