// The simulated GPU's clock, which is CUPTI's default one.
#pragma once

#include <cstdint>
#include <ctime>

namespace simulated_gpu {

inline constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

inline uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<uint64_t>(time.tv_sec) * kNanosecondsPerSecond + time.tv_nsec;
}

inline void wait_until(uint64_t deadline) {
  constexpr uint64_t kShortestSleepNs = 20'000;  // The kernel would oversleep anything shorter.
  const timespec wake{static_cast<time_t>(deadline / kNanosecondsPerSecond),
                      static_cast<long>(deadline % kNanosecondsPerSecond)};
  for (uint64_t now = now_ns(); now < deadline; now = now_ns()) {
    if (deadline - now > kShortestSleepNs) {
      clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &wake, nullptr);
    }
  }
}

}  // namespace simulated_gpu
