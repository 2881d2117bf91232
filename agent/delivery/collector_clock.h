#pragma once

#include <cstdint>
#include <cstdlib>

#include "common/os/clock.h"
#include "kernwire/v1/batch.pb.h"

namespace kernwire::agent {

// Tracks the collector's clock, to which a job's times are aligned. Our own clock is steady, so a
// jump between two readings means that somebody set the collector's. Following the jump would tear
// the job's timeline apart.
class CollectorClock {
 public:
  // Adds a reading, after subtracting every jump that has been seen so far.
  void add(v1::ClockSample reading) {
    reading.set_collector_offset_ns(reading.collector_offset_ns() - jumped_);
    const int64_t change = reading.collector_offset_ns() - latest_.collector_offset_ns();
    const int64_t doubt = reading.collector_error_ns() + latest_.collector_error_ns();
    const int64_t drift = (reading.measured_at_ns() - latest_.measured_at_ns()) / kLeastNsPerDrift;
    if (latest_.has_collector_error_ns() && std::abs(change) > kLeastJump + doubt + drift) {
      jumped_ += change;
      doubt_of_jumps_ = doubt;
      reading.set_collector_offset_ns(latest_.collector_offset_ns());
    }
    reading.set_collector_error_ns(reading.collector_error_ns() + doubt_of_jumps_);
    latest_ = reading;
  }

  const v1::ClockSample& latest() const { return latest_; }

 private:
  static constexpr int64_t kLeastJump = 10 * kMillisecond;
  static constexpr int64_t kLeastNsPerDrift = 1000;  // two clocks, each slewed by 500 ppm at most

  v1::ClockSample latest_;
  int64_t jumped_ = 0;
  int64_t doubt_of_jumps_ = 0;
};

}  // namespace kernwire::agent
