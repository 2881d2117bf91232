#include "tests/simulated_gpu/cupti/subscriber.h"

#include <memory>

#include "tests/simulated_gpu/common/settings.h"
#include "tests/simulated_gpu/cupti/callback_scope.h"
#include "tests/simulated_gpu/cupti/version.h"

// Never freed once in use, since another thread may be calling it during an unsubscribe.
struct CUpti_Subscriber_st {
  CUpti_CallbackFunc callback;
  void* data;
};

namespace simulated_gpu {
namespace {

uint32_t last_domain() {
  return cupti_version() >= kCupti12_2 ? kStateDomain : uint32_t{CUPTI_CB_DOMAIN_NVTX};
}

Callback scope_of(uint32_t domain) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return Callback::kResource;
  return domain == kStateDomain ? Callback::kState : Callback::kApi;
}

}  // namespace

CUptiResult Subscriber::subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                                  void* data) {
  if (const uint32_t fault = settings().faults.subscribe_result) {
    return static_cast<CUptiResult>(fault);
  }
  if (handle == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  auto candidate = std::make_unique<CUpti_Subscriber_st>(CUpti_Subscriber_st{callback, data});
  CUpti_SubscriberHandle none = nullptr;
  if (!current_.compare_exchange_strong(none, candidate.get())) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  *handle = candidate.release();
  return CUPTI_SUCCESS;
}

CUptiResult Subscriber::unsubscribe(CUpti_SubscriberHandle handle) {
  if (!is_current(handle)) return CUPTI_ERROR_INVALID_PARAMETER;
  remove();
  return CUPTI_SUCCESS;
}

void Subscriber::remove() {
  enable_all(current_, false);
  current_ = nullptr;
}

CUptiResult Subscriber::enable(CUpti_SubscriberHandle handle, uint32_t domain, uint32_t id,
                               bool on) {
  if (!is_current(handle) || domain == 0 || domain > last_domain() || id >= kCallbackIdLimit) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  enabled_[domain][id] = on;
  return CUPTI_SUCCESS;
}

CUptiResult Subscriber::enable_domain(CUpti_SubscriberHandle handle, uint32_t domain, bool on) {
  CUptiResult result = CUPTI_SUCCESS;
  for (uint32_t id = 1; id < kCallbackIdLimit && result == CUPTI_SUCCESS; ++id) {
    result = enable(handle, domain, id, on);
  }
  return result;
}

CUptiResult Subscriber::enable_all(CUpti_SubscriberHandle handle, bool on) {
  CUptiResult result = CUPTI_SUCCESS;
  for (uint32_t domain = 1; domain <= last_domain() && result == CUPTI_SUCCESS; ++domain) {
    result = enable_domain(handle, domain, on);
  }
  return result;
}

void Subscriber::notify(uint32_t domain, uint32_t id, const void* data) const {
  const CUpti_Subscriber_st* subscriber = current_;
  if (subscriber == nullptr || subscriber->callback == nullptr || !wants(domain, id)) return;
  const CallbackScope scope(scope_of(domain));
  subscriber->callback(subscriber->data, static_cast<CUpti_CallbackDomain>(domain), id, data);
}

bool Subscriber::is_current(CUpti_SubscriberHandle handle) const {
  return handle != nullptr && handle == current_;
}

}  // namespace simulated_gpu
