// Saves a context's records before a call that may destroy the context.

#include "agent/probe/instruments/instrument.h"

namespace kernwire::probe {
namespace {

class ContextEndFlush final : public Instrument {
 public:
  explicit ContextEndFlush(const ProbeParts& parts) : tracing_(parts.tracing) {}

  // Not every release has all of these, and the periodic flush covers for those that it lacks.
  std::vector<WantedCallback> callbacks() const override {
    return {{{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy}},
            {{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2}},
            {{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease}},
            {{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2}},
            {{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset}},
            {{CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2}},
            {{CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020}}};
  }

  void on_callback(Callback, const void* data) override {
    if (static_cast<const CUpti_CallbackData*>(data)->callbackSite != CUPTI_API_ENTER) return;
    // Not forced: a release may leave the context, and its running kernels, alive.
    tracing_.flush_finished_work();
  }

 private:
  Tracing& tracing_;
};

}  // namespace

std::unique_ptr<Instrument> make_context_end_flush(const ProbeParts& parts) {
  return std::make_unique<ContextEndFlush>(parts);
}

}  // namespace kernwire::probe
