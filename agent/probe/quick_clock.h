#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "agent/probe/system.h"

namespace kernwire::probe {

struct ProcessorCounter {
  static int64_t nanoseconds() { return now_ns(); }
#ifdef __x86_64__
  static uint64_t ticks() { return __builtin_ia32_rdtsc(); }
#else
  static uint64_t ticks() { return 0; }  // so the true clock is always used
#endif
};

// A thread's faster copy of the steady clock, at under half the cost. For 100 µs after each true
// reading, it extrapolates from the processor's counter. It goes back only if the true clock does.
template <typename Source = ProcessorCounter>
class QuickClock {
 public:
  // The counter is safe only where the kernel's own clock runs on it.
  explicit QuickClock(bool may_count) : may_count_(may_count) {}

  int64_t now() {
    if (!may_count_) return Source::nanoseconds();
    const uint64_t ticks = Source::ticks();
    const uint64_t passed = ticks - anchor_.ticks;
    if (passed >= trusted_ticks_) return read_truly(ticks);
    return last_ =
               std::max(last_, anchor_.time + static_cast<int64_t>(passed * rate_ >> kRateBits));
  }

 private:
  struct Reading {
    uint64_t ticks = 0;
    int64_t time = 0;
  };
  static constexpr int kRateBits = 32;
  static constexpr uint64_t kTrustedNs = 100'000;
  static constexpr int64_t kRateSpanNs = 1'000'000;
  static constexpr uint64_t kLongestReadTicks = 500;
  static constexpr int64_t kLargestErrorNs = 1000;

  [[gnu::noinline]] int64_t read_truly(uint64_t before) {
    const int64_t time = Source::nanoseconds();
    const uint64_t took = Source::ticks() - before;
    // After an interrupt, we can't tell which tick the time belongs to.
    if (took <= kLongestReadTicks) {
      anchor_ = {before + took / 2, time};
      if (std::abs(time - rate_since_.time) >= kRateSpanNs) measure_rate();
    }
    return last_ = last_ - time > kLargestErrorNs ? time : std::max(last_, time);
  }

  // A step of the clock spoils one measurement, so a rate is used only when two in a row agree.
  void measure_rate() {
    const double rate =
        static_cast<double>(anchor_.time - rate_since_.time) /
        static_cast<double>(std::max<uint64_t>(anchor_.ticks - rate_since_.ticks, 1));
    const bool is_believed = rate > 0.1 && rate < 2 && std::abs(rate - last_rate_) < rate / 1000;
    rate_ = is_believed ? static_cast<uint64_t>(rate * (uint64_t{1} << kRateBits)) : 0;
    trusted_ticks_ = is_believed ? (kTrustedNs << kRateBits) / rate_ : 0;
    last_rate_ = rate;
    rate_since_ = anchor_;
  }

  const bool may_count_;
  Reading anchor_;
  uint64_t trusted_ticks_ = 0;
  uint64_t rate_ = 0;  // nanoseconds a tick, in fixed point
  int64_t last_ = 0;
  Reading rate_since_;
  double last_rate_ = 0;
};

}  // namespace kernwire::probe
