#include "agent/probe/cupti_hooks.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <sys/time.h>

#include <cstdlib>

#include "agent/probe/imports.h"
#include "agent/probe/link.h"
#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

timespec as_timespec(int64_t time) {
  return {time / kSecond, time % kSecond};
}

int steady_clock_gettime(clockid_t clock, timespec* time) {
  if (clock != CLOCK_REALTIME) return clock_gettime(clock, time);
  *time = as_timespec(now_ns());
  return 0;
}

int steady_gettimeofday(timeval* time, void*) {
  const timespec now = as_timespec(now_ns());
  *time = {now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

// CUPTI computes a deadline from the steady clock that we gave it, but libc compares it with the
// system's clock.
timespec on_system_clock(const timespec& deadline) {
  constexpr int64_t kYearSeconds = int64_t{365} * 24 * 3600;
  // A deadline this far off is on the monotonic clock, or means "never".
  if (std::abs(deadline.tv_sec - now_ns() / kSecond) > kYearSeconds) return deadline;
  return as_timespec(deadline.tv_sec * kSecond + deadline.tv_nsec + system_clock_lead());
}

template <auto Wait, typename... Objects>
int steady_wait(Objects*... objects, const timespec* deadline) {
  const timespec translated = on_system_clock(*deadline);
  return Wait(objects..., &translated);
}

decltype(CuptiApi::subscribe) real_subscribe = nullptr;
decltype(CuptiApi::subscribe_with_name) real_subscribe_with_name = nullptr;

CUptiResult report_if_refused(CUptiResult result, const void* caller) {
  if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return result;
  guarded([caller] {
    Dl_info library{};
    dladdr(caller, &library);
    if (Link* link = Link::existing()) {
      link->report(Status::kRivalRefused, 0, library.dli_fname != nullptr ? library.dli_fname : "");
    }
  });
  return result;
}

CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  return report_if_refused(real_subscribe(handle, callback, data), __builtin_return_address(0));
}

CUptiResult subscribe_with_name(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                                void* data, void* parameters) {
  return report_if_refused(real_subscribe_with_name(handle, callback, data, parameters),
                           __builtin_return_address(0));
}

template <typename Function>
void redirect(const std::string& library, std::string_view name, Function* replacement) {
  redirect_import(library, name, reinterpret_cast<void*>(replacement));
}

}  // namespace

void give_cupti_the_steady_clock(const std::string& cupti_path) {
  redirect(cupti_path, "clock_gettime", steady_clock_gettime);
  redirect(cupti_path, "gettimeofday", steady_gettimeofday);
  redirect(cupti_path, "pthread_cond_timedwait",
           steady_wait<pthread_cond_timedwait, pthread_cond_t, pthread_mutex_t>);
  redirect(cupti_path, "pthread_rwlock_timedrdlock",
           steady_wait<pthread_rwlock_timedrdlock, pthread_rwlock_t>);
  redirect(cupti_path, "pthread_rwlock_timedwrlock",
           steady_wait<pthread_rwlock_timedwrlock, pthread_rwlock_t>);
  redirect(cupti_path, "sem_timedwait", steady_wait<sem_timedwait, sem_t>);
}

void keep_signals_from_cupti_threads(const std::string& cupti_path) {
  redirect(cupti_path, "pthread_create", create_own_thread);
}

void watch_for_other_subscribers(const CuptiApi& cupti, uint32_t version) {
  real_subscribe = cupti.subscribe;
  real_subscribe_with_name = cupti.subscribe_with_name;
  // For the libraries that are yet to be loaded, such as PyTorch's.
  redirect_export(reinterpret_cast<void*>(real_subscribe), reinterpret_cast<void*>(subscribe));
  if (real_subscribe_with_name != nullptr) {
    redirect_export(reinterpret_cast<void*>(real_subscribe_with_name),
                    reinterpret_cast<void*>(subscribe_with_name));
  }
  // A library that was linked with another major version has a CUPTI of its own.
  const uint32_t major = version < kCupti13 ? 12 : version / 10000;
  for (const std::string& library : libraries_that_need("libcupti.so." + std::to_string(major))) {
    redirect(library, "cuptiSubscribe", subscribe);
    if (real_subscribe_with_name != nullptr) {
      redirect(library, "cuptiSubscribe_v2", subscribe_with_name);
    }
  }
}

}  // namespace kernwire::probe
