#pragma once

#include <atomic>
#include <optional>

#include "agent/probe/metric_host.h"

namespace kernwire::probe {

// Collects counters on one GPU, a launch at a time. The calls and their order are those of NVIDIA's
// callback_profiling sample. Throws ProfilerFailure, after which it must be detached.
// Not thread-safe, except for context().
class RangeProfiler {
 public:
  RangeProfiler(const ProfilerLibrary& cupti, CUdevice device) : cupti_(cupti), device_(device) {}

  // A GPU's counters serve one context at a time, so this leaves any other.
  void attach(CUcontext context, const std::vector<std::string>& metrics);
  void detach() noexcept;
  // Null while detached.
  CUcontext context() const { return context_; }
  // Once it has been attached.
  const Schedule& schedule() const { return *schedule_; }

  // CUPTI replays every kernel that the context launches between these two. There must be one.
  void start();
  std::vector<double> finish();

 private:
  void plan(CUcontext context, const std::vector<std::string>& metrics);
  void clear_data();

  const ProfilerLibrary& cupti_;
  const CUdevice device_;
  std::string chip_;
  std::vector<uint8_t> availability_;
  std::optional<Schedule> schedule_;
  std::atomic<CUcontext> context_ = nullptr;
  void* profiler_ = nullptr;
  std::vector<uint8_t> data_;
  bool started_ = false;
};

}  // namespace kernwire::probe
