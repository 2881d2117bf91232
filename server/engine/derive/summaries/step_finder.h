#pragma once

#include "server/engine/derive/operations.h"

namespace kernwire::engine::derive {

// Work belongs to the step in which it was launched. Where a kernel marks the steps, or the launch
// was not recorded, it belongs to the one in which it began, unless it was launched before any
// recorded call.
class StepFinder {
 public:
  // `given` has the steps, and the values to find.
  StepFinder(Slice& slice, int64_t process, const std::string& given)
      : launches_(launches_of(slice, process)),
        steps_(slice.given(given, process)),
        is_sampled_(slice.process(process).is_sampled),
        by_kernel_(slice.given_value("step_rules", process, kByKernel) == 1),
        first_call_(slice.given_value("step_rules", process, kFirstCall)) {}

  const Stretches& steps() const { return steps_; }
  int64_t step_of(const Work& work) const {
    const int64_t start = is_sampled_ ? kNone : work.start;
    if (by_kernel_) return steps_.value_at(start);
    if (work.correlation != kNone && work.correlation < first_call_) return kNone;
    const Launch* launch = launches_.call_of(work);
    return steps_.value_at(launch != nullptr && launch->start != kNone ? launch->start : start);
  }

 private:
  // The keys of analysis/givens/step_rules.sql.
  enum Rule : uint8_t { kByKernel, kFirstCall };

  const Launches& launches_;
  const Stretches steps_;
  const bool is_sampled_;
  const bool by_kernel_;
  const int64_t first_call_;
};

}  // namespace kernwire::engine::derive
