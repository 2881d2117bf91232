#pragma once

#include <map>

#include "agent/counters/planner.h"
#include "agent/probe/metric_host.h"

namespace kernwire::helper {

// One chip's metrics, from CUPTI's host library. Throws ProfilerFailure.
class ChipMetrics : public agent::MetricNames {
 public:
  struct Description {
    std::string name;  // with its default suffix
    std::string kind;
    std::string unit;
    std::string text;
  };

  ChipMetrics(const probe::ProfilerLibrary& cupti, const std::string& chip);

  std::string owner() const override { return owner_; }
  bool has(const std::string& metric) const override;
  std::string complete(const std::string& typed) const override;
  std::vector<Description> describe_all() const;

 private:
  struct Base {
    std::string name;
    probe::calls::MetricType type;
  };

  std::string with_suffix(const Base& base, const std::string& suffix) const;

  const probe::ProfilerLibrary& cupti_;
  const std::string owner_;
  probe::MetricHost host_;
  std::map<std::string, Base> bases_;  // by their names in lower case
};

}  // namespace kernwire::helper
