// Names the kernels whose launches fail. CUPTI's record of a call has its error, but only a
// callback has its kernel, and callbacks slow every launch. So they are on for a process's first
// launches, and again for a while after each failure.

#include <cstring>

#include "agent/probe/instruments/instrument.h"
#include "agent/probe/link.h"
#include "agent/probe/steady_clock.h"

namespace kernwire::probe {
namespace {

constexpr int64_t kLaunchesWatched = 10'000;
constexpr CUpti_CallbackId kCallbackIdLimit = 2048;

// By name, since every release adds some.
bool launches_kernels(std::string_view call) {
  const auto has = [call](std::string_view part) { return call.find(part) != call.npos; };
  return (has("LaunchKernel") || has("LaunchCooperativeKernel") || has("GraphLaunch")) &&
         !has("MultiDevice");
}

class LaunchWatch final : public Instrument {
 public:
  explicit LaunchWatch(const ProbeParts& parts)
      : link_(parts.link),
        cupti_(parts.cupti),
        never_rests_(link_.header().trace_level == kKernelsOnly ||
                     !parts.tracing.traces_kernels()) {}

  std::vector<WantedCallback> callbacks() const override;
  void on_callback(Callback callback, const void* data) override;
  bool is_listening() const override { return never_rests_ || launches_left_ > 0; }
  void on_failure_recorded() override { launches_left_ = kLaunchesWatched; }

 private:
  Link& link_;
  const CuptiApi& cupti_;
  // Keeps the callbacks always on: when no call records exist to show a failure, or when counters
  // have the callbacks on anyway.
  const bool never_rests_;
  std::atomic<int64_t> launches_left_ = kLaunchesWatched;
};

std::vector<WantedCallback> LaunchWatch::callbacks() const {
  std::vector<WantedCallback> launches;
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
      const char* name = nullptr;
      cupti_.get_callback_name(domain, id, &name);
      if (name != nullptr && launches_kernels(name)) launches.push_back({{domain, id}});
    }
  }
  return launches;
}

void LaunchWatch::on_callback(Callback callback, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  // The runtime launches through the driver, under the same correlation.
  static thread_local bool is_in_runtime = false;
  static thread_local uint32_t runtime_correlation = 0;
  const bool is_of_runtime = callback.domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  if (is_of_runtime) {
    is_in_runtime = call.callbackSite == CUPTI_API_ENTER;
    runtime_correlation = call.correlationId;
  }
  if (call.callbackSite != CUPTI_API_EXIT || call.functionReturnValue == nullptr ||
      (is_in_runtime && call.correlationId == runtime_correlation)) {
    return;
  }
  const uint32_t result = *static_cast<const uint32_t*>(call.functionReturnValue);
  if (result == 0) {
    launches_left_.fetch_sub(1, std::memory_order_relaxed);
    return;
  }
  launches_left_ = kLaunchesWatched;
  const bool has_name =
      std::strstr(call.functionName, "Graph") == nullptr && call.symbolName != nullptr;
  link_.write_control(has_name ? call.symbolName : "", [&](NameId kernel) {
    return FailedLaunchRecord{.is_of_runtime = static_cast<uint8_t>(is_of_runtime),
                              .kernel = kernel,
                              .result = result,
                              .time = now_ns(),
                              .correlation = call.correlationId};
  });
}

}  // namespace

std::unique_ptr<Instrument> make_launch_watch(const ProbeParts& parts) {
  return std::make_unique<LaunchWatch>(parts);
}

}  // namespace kernwire::probe
