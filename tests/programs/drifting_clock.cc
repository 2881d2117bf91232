// Preloaded, it makes the system's clock and the monotonic one drift together, as on a real host.
// CLOCK_DRIFT is "PPM SINCE", where SINCE is a time by the monotonic clock, in nanoseconds.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr int64_t kSecond = 1'000'000'000;

int64_t in_ns(const timespec& time) {
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  static const auto kNext =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  static char* setting = std::getenv("CLOCK_DRIFT");
  static const int64_t kPpm = setting != nullptr ? std::strtoll(setting, &setting, 10) : 0;
  static const int64_t kSince = setting != nullptr ? std::strtoll(setting, nullptr, 10) : 0;
  const int result = kNext(clock, time);
  if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) return result;
  timespec steady = *time;
  if (clock == CLOCK_REALTIME) kNext(CLOCK_MONOTONIC, &steady);
  const int64_t drifted = in_ns(*time) + (in_ns(steady) - kSince) * kPpm / 1'000'000;
  *time = {drifted / kSecond, drifted % kSecond};
  return result;
}

// Past libfaketime, which loses a timer that is due already when it is set.
extern "C" int timerfd_settime(int timer, int flags, const void* value, void* before) {
  return static_cast<int>(syscall(SYS_timerfd_settime, timer, flags, value, before));
}
