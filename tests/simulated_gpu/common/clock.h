// The simulated GPU's clock. Like a real one's, it does not follow the system's.
#pragma once

#include <cstdint>
#include <ctime>

namespace simulated_gpu {

inline constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

inline uint64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * kNanosecondsPerSecond + time.tv_nsec;
}

inline uint64_t now_ns() {
  return read_clock(CLOCK_MONOTONIC);
}

inline void wait_until(uint64_t deadline) {
  constexpr uint64_t kShortestSleepNs = 20'000;  // The kernel would oversleep anything shorter.
  const timespec wake{static_cast<time_t>(deadline / kNanosecondsPerSecond),
                      static_cast<long>(deadline % kNanosecondsPerSecond)};
  for (uint64_t now = now_ns(); now < deadline; now = now_ns()) {
    if (deadline - now > kShortestSleepNs) {
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, nullptr);
    }
  }
}

inline void sleep_ms(uint32_t milliseconds) {
  wait_until(now_ns() + uint64_t{milliseconds} * 1'000'000);
}

}  // namespace simulated_gpu
