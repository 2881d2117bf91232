// The clock of every record: the system's clock as it was when the run began, carried on by the
// monotonic clock. So setting the system's clock changes no duration.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

namespace kernwire::probe {

inline int64_t now_ns(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

// What the system's clock read when the monotonic one read 0. Only a step changes it.
inline int64_t system_clock_origin() {
  int64_t origin = 0;
  int64_t quickest = INT64_MAX;
  // An interrupt may come between any two readings.
  for (int tries = 0; tries < 4; ++tries) {
    const int64_t before = now_ns(CLOCK_MONOTONIC);
    const int64_t system = now_ns(CLOCK_REALTIME);
    const int64_t took = now_ns(CLOCK_MONOTONIC) - before;
    if (took >= quickest) continue;
    quickest = took;
    origin = system - before - took / 2;
  }
  return origin;
}

// Set when the probe registers.
inline std::atomic<int64_t> steady_clock_origin = 0;

inline int64_t now_ns() {
  return now_ns(CLOCK_MONOTONIC) + steady_clock_origin.load(std::memory_order_relaxed);
}

// How far the system's clock has been set forward since the run began.
inline int64_t system_clock_lead() {
  return system_clock_origin() - steady_clock_origin.load(std::memory_order_relaxed);
}

}  // namespace kernwire::probe
