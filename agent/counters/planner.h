// From the names in a `--counters` list to the metrics that CUPTI is to collect.
#pragma once

#include <string>
#include <vector>

namespace kernwire::agent {

struct PlannedCounter {
  std::string name;  // as it is stored; see recipe_for()
  std::vector<std::string> metrics;
  bool was_named = true;  // the user named it, and not just a set that has it
};

class CounterPlan {
 public:
  // If the plan has this counter already, adds only the metrics that it lacks.
  void add(const PlannedCounter& counter);
  const std::vector<PlannedCounter>& counters() const { return counters_; }
  // Each once.
  std::vector<std::string> metrics() const;

 private:
  std::vector<PlannedCounter> counters_;
};

// The metrics that a chip offers. This base class accepts every name without checking.
class MetricNames {
 public:
  virtual ~MetricNames() = default;

  // For messages.
  virtual std::string owner() const { return "CUPTI"; }
  virtual bool has(const std::string& /*metric*/) const { return true; }
  // The metric as CUPTI spells it, with a default suffix if it had none. Throws UsageError.
  virtual std::string complete(const std::string& typed) const;

 protected:
  // `metrics` are the candidates for a suggestion, besides our own names.
  [[noreturn]] void refuse(const std::string& typed, const std::string& stem,
                           std::vector<std::string> metrics) const;
};

// Whether it is a PCIe, NVLink or C2C metric, in any letter case.
bool is_device_wide(const std::string& metric);
// Throws UsageError if any of the names is a device-wide metric.
void refuse_device_wide(const std::vector<std::string>& names);

// Like suggestion(), but with no near miss it offers the shortest name that contains `typed`.
std::string nearest_counter(const std::string& typed, const std::vector<std::string>& known);

// Throws UsageError, naming the counter that the chip can't give.
CounterPlan plan_counters(const std::vector<std::string>& names, const MetricNames& chip);

}  // namespace kernwire::agent
