#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "agent/probe/instruments/counters/gpu_gate.h"
#include "agent/probe/instruments/counters/launch_call.h"
#include "agent/probe/instruments/counters/open_samples.h"
#include "agent/probe/instruments/counters/range_profiler.h"
#include "agent/probe/instruments/instrument.h"
#include "agent/probe/link.h"

namespace kernwire::probe {

// Measures the chosen launches of a counter run, from inside their launch calls. Thread-safe.
//
// CUPTI replays whatever a context launches while it measures, and waits for all the context's
// work. So a measured launch has its GPU to itself, begins only once earlier work has ended, and
// never happens while a graph is being captured, which the wait would spoil. Once the process
// shares memory with other writers, nothing is replayed, and a sample takes several launches.
// If counters fail before any has been collected, kernels are traced instead.
class LaunchMeter final : public Instrument {
 public:
  LaunchMeter(const ProbeParts& parts, ProfilerLibrary profiler);

  std::vector<WantedCallback> callbacks() const override;
  void on_callback(Callback callback, const void* data) override;
  void stop() override;

 private:
  struct Gpu {
    Gpu(const ProfilerLibrary& library, CUdevice ordinal)
        : device(ordinal), profiler(library, ordinal) {}

    const CUdevice device;
    GpuGate gate;
    RangeProfiler profiler;  // used only by the thread that closed the gate
    std::atomic<int> failures_in_a_row = 0;
    std::atomic<int> timeouts = 0;
  };
  struct Kernel {
    KernelChoice choice;
    uint64_t launches = 0;
  };
  struct Call;
  enum class State { kUntried, kMeasuring, kGivenUp };

  Gpu* gpu_of(CUcontext context);
  void on_capture(CallRole role, const CUpti_CallbackData& data);
  void forbid_replays(Sharing cause);
  void enter(const WatchedCall& watched, const CUpti_CallbackData& data, Call& call);
  void leave(const WatchedCall& watched, const CUpti_CallbackData& data, Call& call);
  void enter_launch(const WatchedCall& watched, const CUpti_CallbackData& data, Call& call);
  std::optional<KernelChoice> ask_agent(const char* name);
  LaunchFate choose(Call& call, bool is_green);
  LaunchFate take_gpu(CUcontext context, Call& call);
  void release_gpu(Call& call);
  LaunchFate begin(CUcontext context, bool measure, Call& call);
  const Schedule* schedule_for(Call& call);
  bool write(const Call& call, const CUpti_CallbackData& data, std::vector<double> values);
  void write_metric(uint32_t sample, const char* name, MetricState state, double value = 0);
  void write_unread_metrics(uint32_t sample, const SplitSchedule& split);
  void on_failure(Gpu& gpu, const ProfilerFailure& failure, int weight);
  void on_context_ending(CUcontext context);
  void count(LaunchFate fate) const;

  Link& link_;
  const CuptiApi& cupti_;
  const ProfilerLibrary profiler_;
  Tracing& tracing_;
  const std::unordered_map<CUpti_CallbackId, WatchedCall> watched_;
  const std::vector<std::string> metrics_;
  const uint64_t launch_skip_;
  const uint64_t launch_count_;

  std::atomic<State> state_ = State::kUntried;
  std::atomic<bool> saw_communication_ = false;
  std::atomic<int> captures_ = 0;
  std::atomic<int> gpus_taken_ = 0;
  std::atomic<int64_t> ask_again_at_ = 0;
  ReplayPermit replay_permit_;
  std::atomic<bool> split_reported_ = false;

  std::mutex mutex_;  // never held across a call into CUDA or CUPTI
  std::map<uint32_t, Gpu> gpus_;
  std::unordered_map<std::string, Kernel> kernels_;
  OpenSamples open_samples_;
  Writer writer_;
  std::atomic<uint32_t> measured_ = 0;
};

}  // namespace kernwire::probe
