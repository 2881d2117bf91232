#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

#include "tests/simulated_gpu/common/clock.h"

namespace simulated_gpu {

// A time of the GPU's clock on CUPTI's, which is CLOCK_REALTIME and follows its steps. 0 stays 0.
inline uint64_t cupti_time(uint64_t gpu_time) {
  constexpr int64_t kLeastStepNs = 1'000'000;
  constexpr uint64_t kLongestReadingNs = 2'000;
  static std::atomic<int64_t> offset = 0;
  for (int tries = 0; tries < 100; ++tries) {
    const uint64_t before = now_ns();
    const auto reading = static_cast<int64_t>(read_clock(CLOCK_REALTIME) - before);
    if (std::abs(reading - offset) < kLeastStepNs) break;
    if (now_ns() - before < kLongestReadingNs || tries == 99) offset = reading;
  }
  return gpu_time == 0 ? 0 : gpu_time + offset;
}

}  // namespace simulated_gpu
