// Tells the agent of the GPUs, and of which GPU each context is on.

#include "agent/probe/driver.h"
#include "agent/probe/instruments/instrument.h"

namespace kernwire::probe {
namespace {

class Contexts final : public Instrument {
 public:
  explicit Contexts(const ProbeParts& parts) : link_(parts.link), cupti_(parts.cupti) {}

  std::vector<WantedCallback> callbacks() const override {
    return {
        {{CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED}, /*is_required=*/true}};
  }

  void on_callback(Callback, const void* data) override {
    if (!devices_reported_.exchange(true)) report_devices(link_);
    CUcontext context = static_cast<const CUpti_ResourceData*>(data)->context;
    uint32_t id = 0;
    uint32_t device = 0;
    if (cupti_.get_context_id(context, &id) != CUPTI_SUCCESS ||
        cupti_.get_device_id(context, &device) != CUPTI_SUCCESS) {
      return;
    }
    link_.write_control({}, [&](NameId) { return ContextRecord{.context = id, .device = device}; });
  }

 private:
  Link& link_;
  const CuptiApi& cupti_;
  std::atomic<bool> devices_reported_ = false;
};

}  // namespace

std::unique_ptr<Instrument> make_contexts(const ProbeParts& parts) {
  return std::make_unique<Contexts>(parts);
}

}  // namespace kernwire::probe
