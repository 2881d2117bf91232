// Why a GPU or a stream ran nothing. docs/reports.md has the definitions.
#pragma once

#include "server/engine/derive/host_calls.h"
#include "server/engine/derive/host_ranges.h"
#include "server/engine/derive/sweep.h"

namespace kernwire::engine::derive {

// A part of a gap that has one cause.
struct Idle {
  int64_t from, length;
  int64_t cause;
  // Where the host was.
  const Name* call = nullptr;
  int64_t range = kNone;
  // What followed a late launch. It is a part of its own, but a host that was ahead would have
  // hidden it too.
  int64_t latency = 0;
  int64_t blocked = kNone;         // the length of the wait that the host was in when the gap began
  int64_t process = kNone;         // whose work ended it; kNone for a pause
  const Launch* launch = nullptr;  // of that work, if its call was recorded
  bool is_in_graph = false;
  bool is_loading = false;
  bool lacks_work = false;  // the GPU may have run work that has no record
};

// Explains the gaps that one process's work ended.
class GapJudge {
 public:
  GapJudge(Slice& slice, int64_t process);

  // Cuts the gap at the launch of that work, and adds the parts. If missing work was launched
  // earlier, the cut is there, and the rest is unknown.
  void explain(const Work& work, int64_t gap, std::vector<Idle>& parts);

 private:
  const HostCalls& calls_at(int64_t time);
  const HostRanges& ranges_at(int64_t time);
  bool is_loading(int64_t thread, Interval late);
  void add(Idle part, std::vector<Idle>& parts);

  Slice& slice_;
  const int64_t process_;
  const Launches& launches_;
  const HostCalls& calls_;
  const HostRanges& ranges_;
  const Spans& host_times_;
  const IntegerSet& awaiting_;
  const Stretches missing_, profiler_, migrations_;
};

// For each of gpus_of(), in order of time.
const std::vector<std::vector<Idle>>& idle_of(Slice& slice);

// What the launching thread did while it was late: the CPU samples that it has in those parts.
struct IdleSample {
  const Idle* part;
  const CpuSample* sample;
};
// `parts` are one GPU's, from idle_of().
std::vector<IdleSample> samples_in(Slice& slice, const std::vector<Idle>& parts);

}  // namespace kernwire::engine::derive
