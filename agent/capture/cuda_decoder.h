#pragma once

#include <deque>
#include <functional>
#include <set>
#include <unordered_map>

#include "agent/capture/poll_filter.h"
#include "agent/capture/probe_names.h"
#include "agent/capture/sample_joiner.h"
#include "agent/capture/windows.h"
#include "agent/diagnosis/process_evidence.h"

namespace kernwire::agent {

// Gives the host's physical index of the GPU that a process knows by this UUID and ordinal.
using DeviceNumbering = std::function<int64_t(const std::string& uuid, int64_t ordinal)>;

// Turns one process's CUPTI records into rows: checks their times, names their enumerations and
// numbers their devices as the host does.
class CudaDecoder {
 public:
  CudaDecoder(Outbox& outbox, Windows& windows, ProcessEvidence& observed,
              DeviceNumbering numbering);

  void add(const probe::KernelRecord& kernel, const NameTable& names);
  void add(const probe::MetricRecord& metric, const NameTable& names);
  void add(const probe::MeasuredRecord& kernel, const NameTable& names);
  void add(const probe::MemcpyRecord& copy, const NameTable& names);
  void add(const probe::MemsetRecord& fill, const NameTable& names);
  void add(const probe::SyncRecord& sync, const NameTable& names);
  void add(const probe::ApiCallRecord& call, const NameTable& names, int64_t stack = kNull);
  void add(const probe::CallWithStackRecord& call, const NameTable& names) {
    add(call.call, names, stored_stack(call.stack));
  }
  void add(const probe::FailedLaunchRecord& launch, const NameTable& names);
  void add(const probe::AllocationRecord& allocation, const NameTable& names);
  void add(const probe::DeviceRecord& device, const NameTable& names);
  void add(const probe::ContextRecord& context, const NameTable& names);

  int64_t physical_device(uint32_t ordinal);
  void set_counters(const CounterRun& counters) { samples_.emplace(counters, outbox_, observed_); }
  void set_clock_offset(int64_t offset) { clock_offset_ = offset; }
  // Decides on GPU work that was waiting for its launch call. Call after each drain.
  void settle(bool process_ended);

 private:
  struct Waiting {
    Span span;
    uint32_t correlation;
    int64_t since;
    std::function<void(bool keep)> finish;
  };

  int64_t time_of(uint64_t cupti_time) const;
  Span span_of(uint64_t start, uint64_t end, bool forced) const;
  GpuWork work_of(const probe::GpuFields& gpu);
  void count_time_faults(Span span, const std::string& name);
  void count_failure(uint32_t correlation, const CudaError& error);
  bool is_twin(const probe::AllocationRecord& allocation);
  template <typename Finish>
  void admit(const GpuWork& work, Finish finish);

  Outbox& outbox_;
  Windows& windows_;
  ProcessEvidence& observed_;
  DeviceNumbering numbering_;
  int64_t clock_offset_ = 0;
  std::set<uint32_t> failures_told_once_;        // correlations
  std::array<uint32_t, 256> recent_launches_{};  // correlations, by their low bits
  int64_t earliest_time_;
  int64_t latest_time_;
  std::vector<int64_t> devices_;
  std::unordered_map<uint32_t, uint32_t> context_devices_;
  std::deque<Waiting> waiting_;
  std::deque<probe::AllocationRecord> recent_allocations_;
  PollFilter polls_;

  std::optional<SampleJoiner> samples_;  // in a counter run

  // Indexed by CUPTI's enumerations.
  const std::vector<Name> directions_;
  const std::vector<Name> memory_kinds_;
  const std::vector<Name> sync_kinds_;
  const std::vector<Name> operations_;
  const SharedName unnamed_kernel_;
};

}  // namespace kernwire::agent
