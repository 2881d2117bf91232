#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "agent/probe/quick_clock.h"

namespace kernwire::probe {
namespace {

// A 2.7 GHz counter, and a clock whose reading takes 30 ns unless it is interrupted.
struct Machine {
  static inline int64_t elapsed = 0, offset = 0, interruption = 0, true_readings = 0;

  static int64_t truth() { return 1'800'000'000'000'000'000 + elapsed + offset; }
  static uint64_t ticks() { return static_cast<uint64_t>(elapsed) * 27 / 10; }
  static int64_t nanoseconds() {
    ++true_readings;
    elapsed += 10 + std::exchange(interruption, 0);
    const int64_t time = truth();
    elapsed += 20;
    return time;
  }
};

TEST(QuickClock, StaysTrueThroughInterruptionsAndStepsOfTheClock) {
  std::mt19937_64 random(7117);  // NOLINT(bugprone-random-generator-seed)
  QuickClock<Machine> clock(true);
  constexpr int kReadings = 1'000'000;
  int64_t last = 0;
  int64_t settled_at = 0;
  for (int reading = 0; reading < kReadings; ++reading) {
    Machine::elapsed += static_cast<int64_t>(random() % (reading % 1000 == 0 ? 500'000 : 200));
    if (reading % 777 == 0) Machine::interruption = 30'000;
    if (reading % 100'000 == 99'999) {
      Machine::offset += reading % 3 == 0 ? -kSecond : kSecond / 1000;
      settled_at = Machine::elapsed + 101'000;
    }
    const bool is_settled = Machine::elapsed > settled_at;
    const int64_t time = clock.now();
    ASSERT_TRUE(!is_settled || std::abs(time - Machine::truth()) <= 30) << reading;
    ASSERT_TRUE(time >= last || time < last - kSecond / 2) << reading;
    last = time;
  }
  EXPECT_LT(Machine::true_readings, kReadings / 10);
}

TEST(QuickClock, LeavesTheCounterAloneWhereItIsUnsafe) {
  QuickClock<Machine> clock(false);
  Machine::true_readings = 0;
  for (int reading = 0; reading < 100'000; ++reading) Machine::elapsed += 100, clock.now();
  EXPECT_EQ(Machine::true_readings, 100'000);
}

}  // namespace
}  // namespace kernwire::probe
