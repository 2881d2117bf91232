#include "agent/probe/instruments/counters/launch_meter.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "agent/probe/driver.h"
#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

constexpr int kMostFailuresInARow = 3;
constexpr size_t kMostKernels = 1 << 16;
// How long a launch waits for earlier work, which may itself be waiting for a later launch.
// Communication kernels often do.
constexpr int64_t kPatience = 60 * kSecond;
constexpr int64_t kPatienceWithCommunication = 5 * kSecond;
constexpr int64_t kLeastPatience = kSecond / 10;
// If the agent does not answer about a kernel, we stop asking for this many times as long as we
// waited.
constexpr int64_t kRestFromAsking = 20;

std::atomic<bool> abandoned = false;

// If CUPTI has died, the measuring thread never gets its exit callback, and so never reopens the
// gate.
bool close_unless_abandoned(GpuGate& gate) {
  while (!gate.close(kLeastPatience)) {
    if (abandoned) return false;
  }
  return true;
}

CUresult result_of(const CUpti_CallbackData& data) {
  const auto* result = static_cast<const CUresult*>(data.functionReturnValue);
  return result != nullptr ? *result : CUDA_SUCCESS;
}

// An exit handler that is added now runs before the destructors of all that CUPTI has set up so
// far.
void abandon_at_exit(std::atomic<bool>& arranged) {
  if (!arranged.exchange(true)) std::atexit([] { abandoned = true; });
}

}  // namespace

// A thread's watched call, from its entry to its exit.
struct LaunchMeter::Call {
  enum class Hold { kNone, kShared, kAlone };

  OpenSamples::Key key() const {
    return {name, gpu->device, launch.grid, launch.block, launch.shared_bytes};
  }

  int depth = 0;
  Gpu* gpu = nullptr;
  Hold hold = Hold::kNone;
  bool is_measured = false;
  bool is_replayed = false;
  bool only_extends_a_sample = false;    // so it is outside --launch-count
  const SplitSchedule* split = nullptr;  // if it collects only a part of the metrics
  uint32_t part = 0;
  LaunchCall launch;
  const char* name = nullptr;
  int64_t start = 0;
};

LaunchMeter::LaunchMeter(const ProbeParts& parts, ProfilerLibrary profiler)
    : link_(parts.link),
      cupti_(parts.cupti),
      profiler_(std::move(profiler)),
      tracing_(parts.tracing),
      watched_(watched_calls(cupti_)),
      metrics_(listed_names(link_.header().counters.metrics.data())),
      launch_skip_(link_.header().counters.launch_skip),
      launch_count_(link_.header().counters.launch_count),
      writer_(link_, link_.new_writer_id()) {}

void LaunchMeter::stop() {
  abandoned = true;
}

std::vector<WantedCallback> LaunchMeter::callbacks() const {
  std::vector<WantedCallback> wanted = {
      {{CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING},
       /*is_required=*/true}};
  for (const auto& [id, call] : watched_) wanted.push_back({{CUPTI_CB_DOMAIN_DRIVER_API, id}});
  return wanted;
}

void LaunchMeter::on_callback(Callback callback, const void* data) {
  static thread_local Call call;
  if (callback.domain == CUPTI_CB_DOMAIN_RESOURCE) {
    if (call.depth++ == 0) on_context_ending(static_cast<const CUpti_ResourceData*>(data)->context);
    --call.depth;
    return;
  }
  const WatchedCall& watched = watched_.at(callback.id);

  // Calls inside a launch are the driver's or CUPTI's own.
  const auto& details = *static_cast<const CUpti_CallbackData*>(data);
  if (watched.role == CallRole::kBeginCapture || watched.role == CallRole::kEndCapture) {
    if (call.depth == 0) on_capture(watched.role, details);
  } else if (details.callbackSite == CUPTI_API_ENTER) {
    if (call.depth++ == 0) enter(watched, details, call);
  } else if (call.depth > 1) {
    --call.depth;
  } else {
    guarded([&] { leave(watched, details, call); });
    release_gpu(call);
    call = {};
  }
}

void LaunchMeter::on_capture(CallRole role, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) {
    if (role != CallRole::kBeginCapture) return;
    // We count the capture and then check gpus_taken_. take_gpu() does the reverse, so one of the
    // two sees the other.
    ++captures_;
    const timespec pause = {0, kSecond / 1000};
    while (gpus_taken_ > 0 && !abandoned) nanosleep(&pause, nullptr);
    return;
  }
  const CUresult result = result_of(data);
  const bool is_over = role == CallRole::kBeginCapture
                           ? result != CUDA_SUCCESS
                           : result == CUDA_SUCCESS ||
                                 result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                                 result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  if (is_over && --captures_ < 0) ++captures_;
}

LaunchMeter::Gpu* LaunchMeter::gpu_of(CUcontext context) {
  uint32_t device = 0;
  if (context == nullptr || cupti_.get_device_id(context, &device) != CUPTI_SUCCESS) return nullptr;
  std::unique_lock lock(mutex_);
  Gpu& gpu = gpus_.try_emplace(device, profiler_, static_cast<CUdevice>(device)).first->second;
  const bool has_several = gpus_.size() > 1;
  lock.unlock();
  // Even without peer access, a copy on one GPU can write to another's memory.
  if (has_several) forbid_replays(Sharing::kOtherGpu);
  return &gpu;
}

void LaunchMeter::forbid_replays(Sharing cause) {
  replay_permit_.withdraw(cause);
  const timespec pause = {0, kSecond / 1000};
  while (replay_permit_.is_in_use() && !abandoned) nanosleep(&pause, nullptr);
}

void LaunchMeter::count(LaunchFate fate) const {
  link_.header().launches[fate].fetch_add(1, std::memory_order_relaxed);
}

std::optional<KernelChoice> LaunchMeter::ask_agent(const char* name) {
  const int64_t start = now_ns(CLOCK_MONOTONIC);
  if (start < ask_again_at_) return std::nullopt;
  const std::optional<KernelChoice> choice = ask_about_kernel(name);
  if (!choice) ask_again_at_ = start + kRestFromAsking * (now_ns(CLOCK_MONOTONIC) - start);
  return choice;
}

LaunchFate LaunchMeter::choose(Call& call, bool is_green) {
  const char* name = call.name;
  // With no name or no answer, it might be a communication kernel.
  if (name == nullptr) return kMeasuringFailed;
  std::unique_lock lock(mutex_);
  auto known = kernels_.find(name);
  if (known == kernels_.end()) {
    if (kernels_.size() >= kMostKernels) return kOutsideCount;
    lock.unlock();
    const std::optional<KernelChoice> choice = ask_agent(name);
    if (!choice) return kMeasuringFailed;
    lock.lock();
    known = kernels_.try_emplace(name, Kernel{*choice}).first;
  }
  Kernel& kernel = known->second;
  if (kernel.choice == KernelChoice::kCommunicates) {
    saw_communication_ = true;
    return kCommunication;
  }
  if (kernel.choice != KernelChoice::kChosen) return kUnmatched;
  if (is_green) return kGreenContext;
  call.only_extends_a_sample = open_samples_.next_part(call.key()) > 0;
  if (call.only_extends_a_sample) return kMeasured;
  const uint64_t index = kernel.launches++;
  return index >= launch_skip_ && index - launch_skip_ < launch_count_ ? kMeasured : kOutsideCount;
}

void LaunchMeter::enter(const WatchedCall& watched, const CUpti_CallbackData& data, Call& call) {
  if (abandoned || state_ == State::kGivenUp) return;
  if (const SharingCall* sharing = watched.sharing; sharing && sharing->condition == nullptr) {
    forbid_replays(sharing->sharing);
  }
  call.gpu = gpu_of(data.context);
  if (call.gpu == nullptr) return;
  if (watched.role != CallRole::kMemory && link_.wants_records() && captures_ == 0) {
    enter_launch(watched, data, call);
  }
  if (call.is_measured || !close_unless_abandoned(call.gpu->gate)) return;
  call.gpu->gate.pass();
  call.hold = Call::Hold::kShared;
}

void LaunchMeter::enter_launch(const WatchedCall& watched, const CUpti_CallbackData& data,
                               Call& call) {
  if (watched.role == CallRole::kKernel) call.launch = watched.read(data.functionParams);
  // CUPTI has no counters for a green context before 13.3. From then on, its values are right only
  // once they are scaled to the context's share of the GPU, which we do not do.
  const bool is_green = involves_green_context(call.launch.stream);
  LaunchFate fate = watched.role == CallRole::kGraph ? kGraph : kMeasuringFailed;
  if (call.launch.kernel != nullptr) {
    call.name = data.symbolName != nullptr ? data.symbolName : kernel_name(call.launch.kernel);
    fate = choose(call, is_green);
  }
  if (is_green) return count(fate);
  // The first launch outside a green context tests whether counters work. If they don't, tracing
  // then starts before more kernels are missed.
  State untried = State::kUntried;
  const bool is_first = state_.compare_exchange_strong(untried, State::kMeasuring);
  if (fate == kMeasured) {
    fate = begin(data.context, true, call);
  } else if (is_first) {
    begin(data.context, false, call);
  }
  if (call.is_measured) return;
  release_gpu(call);
  count(fate);
}

// kMeasured if the GPU is now idle and ours alone.
LaunchFate LaunchMeter::take_gpu(CUcontext context, Call& call) {
  Gpu& gpu = *call.gpu;
  // The wait gets shorter after each timeout, so that work which never ends does not hold up every
  // launch for the full time.
  const int64_t longest = saw_communication_ ? kPatienceWithCommunication : kPatience;
  const int64_t patience = std::max(kLeastPatience, longest >> std::min(2 * gpu.timeouts, 30));
  if (!close_unless_abandoned(gpu.gate)) return kMeasuringFailed;
  call.hold = Call::Hold::kAlone;
  ++gpus_taken_;
  if (captures_ > 0 || is_capturing(call.launch.stream)) return kGraph;
  if (gpu.gate.wait_until_empty(patience) && wait_until_idle(context, patience)) return kMeasured;
  ++gpu.timeouts;
  return kGpuBusy;
}

void LaunchMeter::release_gpu(Call& call) {
  if (std::exchange(call.is_replayed, false)) replay_permit_.end_replay();
  const Call::Hold hold = std::exchange(call.hold, Call::Hold::kNone);
  if (hold == Call::Hold::kShared) call.gpu->gate.leave();
  if (hold != Call::Hold::kAlone) return;
  --gpus_taken_;
  call.gpu->gate.open();
}

LaunchFate LaunchMeter::begin(CUcontext context, bool measure, Call& call) {
  static std::atomic<bool> exit_arranged = false;
  Gpu& gpu = *call.gpu;
  if (link_.agent_gone()) return kMeasuringFailed;
  if (gpu.failures_in_a_row >= kMostFailuresInARow) return kMeasuringFailed;
  if (const LaunchFate fate = take_gpu(context, call); fate != kMeasured) return fate;
  if (abandoned || state_ == State::kGivenUp) return kMeasuringFailed;
  try {
    if (gpu.profiler.context() != context) {
      gpu.profiler.attach(context, metrics_);
      abandon_at_exit(exit_arranged);
      link_.report(Status::kCounting, static_cast<int64_t>(gpu.profiler.schedule().passes()));
    }
    if (!measure) return kOutsideCount;
    const Schedule* schedule = schedule_for(call);
    if (schedule == nullptr) return kOutsideCount;
    gpu.profiler.start(*schedule);
  } catch (const ProfilerFailure& failure) {
    // If counters have never worked, give up at the first failure.
    on_failure(gpu, failure, measured_ == 0 ? kMostFailuresInARow : 1);
    return kMeasuringFailed;
  }
  call.is_measured = true;
  link_.report(Status::kReplaying, 0, call.name);
  call.start = now_ns();
  return kMeasured;
}

// Null if another thread has just completed the sample that this launch was to extend.
const Schedule* LaunchMeter::schedule_for(Call& call) {
  RangeProfiler& profiler = call.gpu->profiler;
  if (profiler.schedule().passes() == 1) return &profiler.schedule();
  call.is_replayed = replay_permit_.begin_replay();
  if (call.is_replayed) return &profiler.schedule();

  call.split = &profiler.split_schedule();
  if (!split_reported_.exchange(true)) {
    link_.report(Status::kNotReplaying, static_cast<int64_t>(replay_permit_.cause()));
    link_.report(Status::kSplit, std::ssize(call.split->parts()));
  }
  const std::lock_guard lock(mutex_);
  call.part = open_samples_.next_part(call.key());
  return call.part == 0 && call.only_extends_a_sample ? nullptr : &call.split->parts()[call.part];
}

void LaunchMeter::leave(const WatchedCall& watched, const CUpti_CallbackData& data, Call& call) {
  static std::atomic<bool> exit_arranged = false;
  if (const SharingCall* sharing = watched.sharing;
      sharing != nullptr && sharing->condition != nullptr && result_of(data) == CUDA_SUCCESS &&
      (data.functionParams == nullptr || sharing->condition(data.functionParams))) {
    forbid_replays(sharing->sharing);
  }
  if (!call.is_measured || abandoned) return;
  Gpu& gpu = *call.gpu;
  try {
    if (result_of(data) == CUDA_SUCCESS) {
      count(write(call, data, gpu.profiler.finish()) ? kMeasured : kOutsideCount);
      gpu.failures_in_a_row = 0;
      abandon_at_exit(exit_arranged);
    } else {
      // The program's own launch failed. Whatever CUPTI measured must not be taken for the next
      // launch's values.
      gpu.profiler.detach();
    }
  } catch (const ProfilerFailure& failure) {
    count(kMeasuringFailed);
    on_failure(gpu, failure, 1);
  }
  link_.report(Status::kReplaying);
}

// False if the launch was to extend a sample, and did other work than that sample's first.
bool LaunchMeter::write(const Call& call, const CUpti_CallbackData& data,
                        std::vector<double> values) {
  const Gpu& gpu = *call.gpu;
  const auto attribute = [&](CUfunction_attribute which) {
    return kernel_attribute(call.launch.kernel, which, gpu.device);
  };
  MeasuredRecord record{.gpu = {.start = static_cast<uint64_t>(call.start),
                                .device = static_cast<uint32_t>(gpu.device),
                                .context = data.contextUid,
                                .correlation = data.correlationId},
                        .grid = call.launch.grid,
                        .block = call.launch.block,
                        .dynamic_shared_bytes = call.launch.shared_bytes,
                        .static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                        .registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                        .local_bytes_per_thread = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)};
  if (cupti_.get_stream_id(data.context, call.launch.stream, 0, &record.gpu.stream) !=
      CUPTI_SUCCESS) {
    record.gpu.stream = kNoId;
  }
  const std::lock_guard lock(mutex_);
  const Schedule& schedule = call.split ? call.split->parts()[call.part] : gpu.profiler.schedule();
  if (call.part == 0) record.sample = measured_++;
  if (call.split != nullptr) {
    record.part = call.part;
    record.parts = call.split->parts().size();
    const double instructions = values.back();
    values.pop_back();
    if (call.part == 0) {
      open_samples_.open(call.key(), record.sample, instructions, record.parts);
      write_unread_metrics(record.sample, *call.split);
    } else if (const auto sample = open_samples_.extend(call.key(), instructions, record.parts)) {
      record.sample = *sample;
    } else {
      return false;
    }
  }
  for (size_t i = 0; i < values.size(); ++i) {
    write_metric(record.sample, schedule.metrics()[i], MetricState::kRead, values[i]);
  }
  writer_.begin_record();
  record.name = writer_.name(Text::of(call.name));
  writer_.write(record);
  return true;
}

void LaunchMeter::write_metric(uint32_t sample, const char* name, MetricState state, double value) {
  writer_.begin_record();
  writer_.write(MetricRecord{
      .state = state, .name = writer_.name(Text::of(name)), .sample = sample, .value = value});
}

void LaunchMeter::write_unread_metrics(uint32_t sample, const SplitSchedule& split) {
  for (const char* name : split.left_out()) write_metric(sample, name, MetricState::kNeedsReplay);
  for (size_t part = 1; part < split.parts().size(); ++part) {
    const std::span metrics(split.parts()[part].metrics());
    for (const char* name : metrics.first(metrics.size() - 1)) {
      write_metric(sample, name, MetricState::kAwaited);
    }
  }
}

void LaunchMeter::on_failure(Gpu& gpu, const ProfilerFailure& failure, int weight) {
  gpu.profiler.detach();
  link_.report(Status::kCountersFailed, failure.result, failure.what());
  gpu.failures_in_a_row += weight;
  if (gpu.failures_in_a_row < kMostFailuresInARow || measured_ > 0) return;
  if (state_.exchange(State::kGivenUp) == State::kGivenUp) return;
  link_.report(Status::kTracingInstead);
  tracing_.take_back_kernels();
}

void LaunchMeter::on_context_ending(CUcontext context) {
  Gpu* user = nullptr;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [device, gpu] : gpus_) {
      if (gpu.profiler.context() == context) user = &gpu;
    }
  }
  if (user == nullptr || abandoned || !user->gate.close(kPatience)) return;
  if (user->profiler.context() == context) user->profiler.detach();
  user->gate.open();
}

}  // namespace kernwire::probe
