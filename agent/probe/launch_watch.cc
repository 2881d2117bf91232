#include "agent/probe/launch_watch.h"

#include <cstring>

#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

constexpr std::array kDomains = {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API};

// By name, since every release adds some.
bool launches_kernels(std::string_view call) {
  const auto has = [call](std::string_view part) { return call.find(part) != call.npos; };
  return (has("LaunchKernel") || has("LaunchCooperativeKernel") || has("GraphLaunch")) &&
         !has("MultiDevice");
}

}  // namespace

LaunchWatch::LaunchWatch(Link& link, const CuptiApi& cupti) : link_(link), cupti_(cupti) {
  for (size_t api = 0; api < kDomains.size(); ++api) {
    for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) {
      const char* name = nullptr;
      cupti.get_callback_name(kDomains.at(api), id, &name);
      launches_.at(api)[id] = name != nullptr && launches_kernels(name);
    }
  }
}

void LaunchWatch::begin(CUpti_SubscriberHandle subscriber, bool for_good) {
  subscriber_ = subscriber;
  for_good_ = for_good;
  switch_callbacks(true);
}

bool LaunchWatch::is_launch(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
  return id < kCallbackIds && ((domain == kDomains[0] && launches_[0][id]) ||
                               (domain == kDomains[1] && launches_[1][id]));
}

void LaunchWatch::on_launch(CUpti_CallbackDomain domain, const CUpti_CallbackData& call) {
  // The runtime launches through the driver, under the same correlation.
  static thread_local bool is_in_runtime = false;
  static thread_local uint32_t runtime_correlation = 0;
  const bool is_of_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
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

void LaunchWatch::tick() {
  if (const bool wanted = for_good_ || launches_left_ > 0; wanted != is_on_)
    switch_callbacks(wanted);
}

void LaunchWatch::switch_callbacks(bool on) {
  is_on_ = on;
  for (size_t api = 0; api < kDomains.size(); ++api) {
    for (CUpti_CallbackId id = 1; id < kCallbackIds; ++id) {
      if (launches_.at(api)[id])
        cupti_.enable_callback(on ? 1 : 0, subscriber_, kDomains.at(api), id);
    }
  }
}

}  // namespace kernwire::probe
