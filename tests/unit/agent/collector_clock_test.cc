#include "agent/delivery/collector_clock.h"

#include <gtest/gtest.h>

namespace kernwire::agent {
namespace {

constexpr int64_t kError = 50'000;

v1::ClockSample reading(int64_t at, int64_t offset, int64_t error = kError) {
  v1::ClockSample sample;
  sample.set_measured_at_ns(at);
  sample.set_collector_offset_ns(offset);
  sample.set_collector_error_ns(error);
  return sample;
}

TEST(CollectorClock, FollowsDriftAcrossAnOutage) {
  CollectorClock clock;
  clock.add(reading(kSecond, 7 * kSecond));
  clock.add(reading(1001 * kSecond, 7 * kSecond + 500 * kMillisecond));
  EXPECT_EQ(clock.latest().collector_offset_ns(), 7 * kSecond + 500 * kMillisecond);
  EXPECT_EQ(clock.latest().collector_error_ns(), kError);
}

TEST(CollectorClock, TakesNoSlowRoundTripForAJump) {
  CollectorClock clock;
  clock.add(reading(kSecond, 400 * kMillisecond, 500 * kMillisecond));
  clock.add(reading(2 * kSecond, 0));
  EXPECT_EQ(clock.latest().collector_offset_ns(), 0);
}

TEST(CollectorClock, LeavesEachJumpOutAndAddsItsDoubt) {
  CollectorClock clock;
  clock.add(reading(kSecond, 100));
  clock.add(reading(2 * kSecond, 3600 * kSecond + 100));
  clock.add(reading(3 * kSecond, 3600 * kSecond + 130));
  EXPECT_EQ(clock.latest().collector_offset_ns(), 130);
  EXPECT_EQ(clock.latest().collector_error_ns(), 3 * kError);
  clock.add(reading(4 * kSecond, -60 * kSecond));
  EXPECT_EQ(clock.latest().collector_offset_ns(), 130);
  EXPECT_EQ(clock.latest().collector_error_ns(), 5 * kError);
}

}  // namespace
}  // namespace kernwire::agent
