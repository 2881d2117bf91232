#pragma once

#include <deque>

#include "agent/probe/metric_host.h"

namespace kernwire::probe {

// Splits metrics that take several passes into parts of one pass each, so that no replay is needed.
// Each part is collected on a separate launch. The first part has the first metric. Throws
// ProfilerFailure.
class SplitSchedule {
 public:
  SplitSchedule(const ProfilerLibrary& cupti, const std::string& chip, const Schedule& whole,
                const uint8_t* availability);

  // The last metric of each is an extra one that counts instructions, to show whether two launches
  // did the same work.
  const std::deque<Schedule>& parts() const { return parts_; }
  // The metrics that fit in no part.
  const std::vector<const char*>& left_out() const { return left_out_; }

 private:
  std::deque<Schedule> parts_;
  std::vector<const char*> left_out_;
};

}  // namespace kernwire::probe
