#pragma once

#include <algorithm>

#include "agent/probe/system.h"

namespace kernwire::probe {

// False if `is_done` has not held within that time.
template <typename Condition>
bool poll_until(const Condition& is_done, int64_t patience_ns) {
  const int64_t deadline = now_ns(CLOCK_MONOTONIC) + patience_ns;
  timespec pause = {0, 10'000};
  while (!is_done()) {
    if (now_ns(CLOCK_MONOTONIC) >= deadline) return false;
    nanosleep(&pause, nullptr);
    pause.tv_nsec = std::min<int64_t>(2 * pause.tv_nsec, kSecond / 500);
  }
  return true;
}

}  // namespace kernwire::probe
