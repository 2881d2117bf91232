// The capture range from cudaProfilerStart to cudaProfilerStop, in a run that asks for it.

#include "agent/probe/instruments/instrument.h"
#include "agent/probe/link.h"
#include "agent/probe/steady_clock.h"

namespace kernwire::probe {
namespace {

class CaptureRange final : public Instrument {
 public:
  explicit CaptureRange(const ProbeParts& parts) : link_(parts.link), tracing_(parts.tracing) {}

  std::vector<WantedCallback> callbacks() const override {
    return {{{CUPTI_CB_DOMAIN_DRIVER_API, kStart}, /*is_required=*/true},
            {{CUPTI_CB_DOMAIN_DRIVER_API, kStop}, /*is_required=*/true}};
  }

  void on_callback(Callback callback, const void* data) override {
    const CUpti_ApiCallbackSite site = static_cast<const CUpti_CallbackData*>(data)->callbackSite;
    if (callback.id == kStart && site == CUPTI_API_EXIT && !is_inside_.exchange(true)) {
      tracing_.start_for_capture_range();
      link_.enter_capture(now_ns());
    } else if (callback.id == kStop && site == CUPTI_API_ENTER && is_inside_.exchange(false)) {
      link_.leave_capture(now_ns());
    }
  }

 private:
  static constexpr CUpti_CallbackId kStart = CUPTI_DRIVER_TRACE_CBID_cuProfilerStart;
  static constexpr CUpti_CallbackId kStop = CUPTI_DRIVER_TRACE_CBID_cuProfilerStop;

  Link& link_;
  Tracing& tracing_;
  std::atomic<bool> is_inside_ = false;
};

}  // namespace

std::unique_ptr<Instrument> make_capture_range(const ProbeParts& parts) {
  return parts.link.captures_profiler_api() ? std::make_unique<CaptureRange>(parts) : nullptr;
}

}  // namespace kernwire::probe
