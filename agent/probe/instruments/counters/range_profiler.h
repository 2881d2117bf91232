#pragma once

#include <atomic>
#include <optional>

#include "agent/probe/instruments/counters/split_schedule.h"

namespace kernwire::probe {

// Collects counters on one GPU, a launch at a time. The calls and their order are those of NVIDIA's
// callback_profiling sample. Throws ProfilerFailure, after which it must be detached.
// Not thread-safe, except for context().
class RangeProfiler {
 public:
  RangeProfiler(const ProfilerLibrary& cupti, CUdevice device) : cupti_(cupti), device_(device) {}

  // A GPU's counters serve one context at a time, so this first detaches from any other context.
  void attach(CUcontext context, const std::vector<std::string>& metrics);
  void detach() noexcept;
  // Null while detached.
  CUcontext context() const { return context_; }
  // Valid only after attach().
  const Schedule& schedule() const { return *schedule_; }
  const SplitSchedule& split_schedule();

  // CUPTI measures every kernel that the context launches between these two calls, and replays it
  // if the schedule has several passes. Launch exactly one. Pass schedule(), or a part of
  // split_schedule().
  void start(const Schedule& schedule);
  std::vector<double> finish();

 private:
  void plan(CUcontext context, const std::vector<std::string>& metrics);
  void enable(CUcontext context, const Schedule& schedule);
  void clear_data();

  const ProfilerLibrary& cupti_;
  const CUdevice device_;
  std::string chip_;
  std::vector<uint8_t> availability_;
  std::optional<Schedule> schedule_;
  std::optional<SplitSchedule> split_schedule_;
  const Schedule* configured_ = nullptr;
  std::atomic<CUcontext> context_ = nullptr;
  void* profiler_ = nullptr;
  std::vector<uint8_t> data_;
  bool started_ = false;
};

}  // namespace kernwire::probe
