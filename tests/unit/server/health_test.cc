// The rules of advice that read a GPU's health.

#include "tests/unit/server/scene.h"

namespace kernwire::server {
namespace {

class HealthAdvice : public Scene {
 protected:
  HealthAdvice() { kernel("k", {kSecond, 5 * kSecond}); }

  void read(int64_t second, std::map<std::string, double> values) {
    values.insert({{"sm_clock_mhz", 2000},
                   {"sm_clock_max_mhz", 2000},
                   {"throttled_by_power", 0},
                   {"throttled_by_heat", 0},
                   {"throttled_by_hardware", 0},
                   {"other_processes", 0}});
    for (const auto& [metric, value] : values) {
      builder_.add_sample(kOrigin + second * kSecond, {lane_.process, lane_.device},
                          {named(metric), value});
    }
  }
};

TEST_F(HealthAdvice, ThrottlingCostsTheClockThatItTook) {
  for (const int second : {1, 2, 3}) read(second, {});
  read(4, {{"sm_clock_mhz", 1000}, {"throttled_by_heat", 1}, {"temperature_celsius", 91}});
  EXPECT_THAT(
      section("advice", "rule saving_ns start_ns evidence"),
      ElementsAre("throttled|500000000|4000000000|GPU 0 was throttled in 1 of 4 readings, by "
                  "heat (up to 91 °C). Its SMs then ran at 1000 MHz, out of a maximum of 2000."));
}

TEST_F(HealthAdvice, OtherProcessesMayTakeEqualTurns) {
  read(2, {});
  read(3, {{"other_processes", 1}});
  EXPECT_THAT(section("advice", "rule saving_ns evidence"),
              ElementsAre(HasSubstr(
                  "other_processes|1000000000|GPU 0 was shared with up to 1 process outside")));
}

TEST_F(HealthAdvice, OnlyTheTimeAndTheGpuOfTheWorkCount) {
  const std::map<std::string, double> bad = {
      {"sm_clock_mhz", 500}, {"throttled_by_power", 1}, {"other_processes", 2}};
  read(0, bad);
  read(2, {{"sm_clock_mhz", 500}});
  lane_.device = 1;
  read(3, bad);
  EXPECT_THAT(section("advice", "rule"), IsEmpty());
}

}  // namespace
}  // namespace kernwire::server
