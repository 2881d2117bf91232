// CUPTI's one subscriber, and the callbacks that it has switched on.
#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace simulated_gpu {

// The state domain, spelt out because the 12.1 headers lack it.
inline constexpr uint32_t kStateDomain = 6;
inline constexpr uint32_t kFatalErrorCallback = 1;
struct StateData {
  CUptiResult result;
  const char* message;
};

// More than any release has in one domain.
inline constexpr uint32_t kCallbackIdLimit = 2048;

// Safe from any thread, and from callbacks.
class Subscriber {
 public:
  CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data);
  CUptiResult unsubscribe(CUpti_SubscriberHandle handle);
  CUptiResult enable(CUpti_SubscriberHandle handle, uint32_t domain, uint32_t id, bool on);
  CUptiResult enable_domain(CUpti_SubscriberHandle handle, uint32_t domain, bool on);
  CUptiResult enable_all(CUpti_SubscriberHandle handle, bool on);
  void remove();

  bool wants(uint32_t domain, uint32_t id) const { return enabled_[domain][id]; }
  // Does nothing unless that callback is on.
  void notify(uint32_t domain, uint32_t id, const void* data) const;

 private:
  bool is_current(CUpti_SubscriberHandle handle) const;

  std::atomic<CUpti_SubscriberHandle> current_ = nullptr;
  std::array<std::array<std::atomic<bool>, kCallbackIdLimit>, kStateDomain + 1> enabled_{};
};

}  // namespace simulated_gpu
