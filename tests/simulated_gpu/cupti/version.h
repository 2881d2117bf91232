// The CUPTI releases that the stand-in can play, by what cuptiGetVersion returns.
#pragma once

#include <cstdint>

namespace simulated_gpu {

inline constexpr uint32_t kCupti12_2 = 20;
inline constexpr uint32_t kCupti12_4 = 22;
inline constexpr uint32_t kCupti12_6 = 24;
inline constexpr uint32_t kCupti12_8 = 26;
inline constexpr uint32_t kCupti12_9 = 28;
inline constexpr uint32_t kCupti13_0 = 130001;
inline constexpr uint32_t kCupti13_1 = 130101;
inline constexpr uint32_t kCupti13_2 = 130200;
// These two are played with 13.2's record sizes.
inline constexpr uint32_t kCupti13_3 = 130300;
inline constexpr uint32_t kCupti13_4_1 = 130402;  // 13.4 Update 1, in toolkit 13.4.2

// The release being played.
uint32_t cupti_version();

}  // namespace simulated_gpu
