#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/host/cupti_finder.h"
#include "agent/probe/layout.h"
#include "common/cuda/allocation_calls.h"
#include "kernwire/v1/run.pb.h"

namespace kernwire::agent {

// A count, with the first few distinct names behind it.
struct Sample {
  static constexpr size_t kMostNames = 12;

  void add(const std::string& text) {
    ++count;
    name(text);
  }
  void name(const std::string& text) {
    if (names.size() < kMostNames) names.insert(text.substr(0, 200));
  }

  int64_t count = 0;
  std::set<std::string> names;
};

struct CudaError {
  auto operator<=>(const CudaError&) const = default;

  int64_t code = 0;
  bool is_of_runtime = false;  // false for an error of the driver API
};

struct FailedLaunches {
  static constexpr size_t kMostErrors = 16;

  void count_one(const CudaError& error) {
    ++count;
    if (Sample* kernels = find(error)) ++kernels->count;
  }
  void name_one(const CudaError& error, const std::string& kernel) {
    if (Sample* kernels = find(error)) kernels->name(kernel);
  }
  Sample* find(const CudaError& error) {
    return by_error.size() < kMostErrors || by_error.contains(error) ? &by_error[error] : nullptr;
  }

  int64_t count = 0;
  std::map<CudaError, Sample> by_error;  // with the kernels' names, where known
};

struct CuptiFailure {
  int64_t result = 0;
  std::string text;
};

struct VisibleGpu {
  int64_t device = 0;
  std::string uuid;
  std::string name;
  bool has_context = false;
};

struct CounterEvidence {
  // Whether the process's kernels are only the launches that were measured, and not a full trace.
  bool replaces_trace() const { return request != nullptr && !traced_instead; }

  const v1::CounterRequest* request = nullptr;  // null in an ordinary run
  int64_t passes = 0;
  std::array<int64_t, probe::kLaunchFates> launches{};
  Sample unmatched;
  Sample communicating;
  Sample missing;  // counters that were asked for by name, and had no value
  probe::Sharing sharing = probe::Sharing::kNone;  // why kernels were not replayed
  int64_t parts = 0;       // how many launches a sample takes without replay
  Sample partial_samples;  // by kernel
  Sample needing_replay;   // counters
  bool named_one_needs_replay = false;
  std::optional<CuptiFailure> failure;
  bool traced_instead = false;
  std::string replaying;
};

struct StackEvidence {
  bool lacked_memory = false;
  std::string unknown_python;  // its version
  std::array<int64_t, probe::kStacklessCauses> stackless_calls{};
  Sample unread_files;
  std::string naming_failure;  // of the helper that reads symbols
};

// What was recorded of one process, and the evidence that explains whatever is missing.
struct ProcessEvidence {
  int64_t process = 0;
  int64_t pid = 0;
  bool probe_loaded = false;
  std::string unrecordable;  // why its probe gave up, with the fix
  int64_t clock_step = 0;    // how far it saw the system's clock being set
  bool ended = false;
  bool left_running = false;  // the run ended first
  std::optional<int> signal;  // the signal that ended it, if we were its parent

  bool cuda_initialised = false;
  bool has_context = false;
  bool traced = false;
  bool flushed_at_exit = false;
  bool flushed_on_request = false;
  std::optional<std::string> visible_devices;  // CUDA_VISIBLE_DEVICES
  std::map<uint32_t, VisibleGpu> gpus;         // by its own ordinals

  int64_t driver_version = 0;
  int64_t cupti_version = 0;
  std::string cupti_path;
  std::optional<CuptiChoice> cupti_search;
  std::string cupti_unloadable;
  std::vector<CuptiFailure> cupti_failures;
  std::optional<CuptiFailure> cupti_fatal;
  std::string taken_over;
  std::optional<std::string> refused_rival;  // the library that CUPTI turned away

  AllocationCalls allocation_calls;  // includes calls made while paused

  // These count only what was kept.
  int64_t kernels = 0;
  int64_t api_calls = 0;
  int64_t nvtx_events = 0;
  int64_t launches = 0;  // calls that launched kernels
  FailedLaunches failed_launches;
  bool captures_graphs = false;  // if so, some launches only add a graph node
  bool lost_records = false;
  int64_t invalid_times = 0;
  Sample unfinished_work;
  Sample open_ranges;

  bool window_opened = false;
  bool recorded_throughout = false;
  bool capture_entered = false;
  int64_t kernels_outside_windows = 0;
  Sample ranges_outside_capture;

  CounterEvidence counters;
  StackEvidence stacks;

  bool pytorch_labelled = false;  // whether or not the labels were recorded
  std::string pytorch_failure;
};

}  // namespace kernwire::agent
