// The names that `--counters` takes besides CUPTI's own: sets, and counters that are worked out
// from metrics, which include those of the legacy profiler and nvprof.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernwire {

// The name of the counter that says over how many launches a sample's metrics were split.
constexpr const char* kLaunchesCombined = "launches_combined";

// Every counter run collects it, as the kernels' time.
constexpr const char* kDurationMetric = "gpu__time_duration.sum";

// How a stored counter follows from CUPTI's metrics.
struct CounterRecipe {
  // A factor times the product of some metrics.
  struct Term {
    double factor = 1;
    std::vector<std::string> metrics;
  };
  // Chips differ in their metrics, so a recipe may list terms for several.
  enum class Combine { kSumOfAll, kSumOfPresent, kFirstPresent };
  using Lookup = std::function<std::optional<double>(const std::string& metric)>;

  // The metrics that it takes from a chip. Empty if the chip lacks what it needs.
  std::vector<std::string> inputs(const std::function<bool(const std::string&)>& chip_has) const;
  // Empty if the metrics that it needs have no value.
  std::optional<double> evaluate(const Lookup& value_of) const;

  std::string name;
  std::string description;
  std::vector<Term> terms;
  std::string approximation;  // how today's meaning differs from the legacy one, if it does
  Combine combine = Combine::kSumOfAll;
  bool is_legacy = true;
};

struct CounterSet {
  std::string name;
  std::string description;
  std::vector<std::string> members;  // a chip need not have them all
};

const std::vector<CounterSet>& counter_sets();
const std::vector<CounterRecipe>& counter_recipes();

// Names are in lower case. These give null for any other name.
const CounterSet* find_counter_set(std::string_view name);
const CounterRecipe* find_counter_recipe(std::string_view name);
// The recipe with this name. Any other name is taken as a CUPTI metric, whose recipe is the metric
// itself.
CounterRecipe recipe_for(const std::string& name);

std::vector<std::string> legacy_counter_names();

// Splits what a user typed at commas and blanks.
std::vector<std::string> split_counter_list(std::string list);

}  // namespace kernwire
