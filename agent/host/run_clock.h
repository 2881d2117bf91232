#pragma once

#include <cstdint>

namespace kernwire::agent {

// The time of a run's records: the system's clock as it was when this process first asked, carried
// on by the monotonic clock. The probe keeps the same time (see probe/steady_clock.h).
int64_t run_time_ns();

// How far the system's clock has been set forward since then.
int64_t system_clock_lead();

// Smaller changes of system_clock_lead() are not reported.
constexpr int64_t kLeastClockStep = 10'000'000;

class ClockStepWatch {
 public:
  // Call it often, so that a step is seen before another undoes it.
  void look();
  int64_t largest_step() const { return largest_step_; }

 private:
  int64_t lead_ = system_clock_lead();
  int64_t largest_step_ = 0;
};

}  // namespace kernwire::agent
