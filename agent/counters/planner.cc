#include "agent/counters/planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/cuda/counter_names.h"
#include "common/os/error.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr size_t kMostFaultsNamed = 5;
constexpr size_t kShortestFragment = 4;

void plan_name(const std::string& typed, const MetricNames& chip, CounterPlan& plan) {
  const auto inputs = [&](const std::string& name) {
    return recipe_for(name).inputs([&](const std::string& metric) { return chip.has(metric); });
  };
  const std::string lower = lower_case(typed);
  if (const CounterSet* set = find_counter_set(lower)) {
    for (const std::string& member : set->members) {
      if (auto metrics = inputs(member); !metrics.empty()) plan.add({member, metrics, false});
    }
  } else if (const CounterRecipe* recipe = find_counter_recipe(lower)) {
    const std::vector<std::string> metrics = inputs(lower);
    if (metrics.empty()) {
      throw UsageError(fmt::format("{} can't give '{}', since it lacks {}.", chip.owner(), typed,
                                   recipe->terms.front().metrics.front()));
    }
    plan.add({lower, metrics});
  } else {
    const std::string metric = chip.complete(typed);
    plan.add({metric, {metric}});
  }
}

}  // namespace

// CUPTI flags these metrics only from 13.1 on, and accepts a plan that mixes them with others.
bool is_device_wide(const std::string& metric) {
  constexpr std::string_view kUnits[] = {"pcie", "nvlrx", "nvltx", "ctc"};
  const size_t unit_end = metric.find("__");
  if (unit_end == std::string::npos) return false;
  // Some have a prefix, as PCI.TriageCompute.pcie__read_bytes has.
  const size_t start = metric.rfind('.', unit_end) + 1;
  const std::string unit = lower_case(metric.substr(start, unit_end - start));
  return std::ranges::count(kUnits, unit) > 0;
}

void refuse_device_wide(const std::vector<std::string>& names) {
  const auto found = std::ranges::find_if(names, is_device_wide);
  if (found == names.end()) return;
  throw UsageError(fmt::format(
      "'{}' is device-wide. PCIe, NVLink and C2C metrics count the whole GPU's traffic, and CUPTI "
      "can't collect them together with a kernel's own metrics, such as its time. Leave them out. "
      "A run without --counters records the bytes and time of each copy.",
      *found));
}

std::string nearest_counter(const std::string& typed, const std::vector<std::string>& known) {
  if (std::string near = suggestion(typed, known); !near.empty()) return near;
  const std::string* shortest = nullptr;
  for (const std::string& name : known) {
    if (typed.size() < kShortestFragment || name.find(typed) == std::string::npos) continue;
    if (shortest == nullptr || name.size() < shortest->size()) shortest = &name;
  }
  return shortest == nullptr ? "" : fmt::format(" Did you mean '{}'?", *shortest);
}

void CounterPlan::add(const PlannedCounter& counter) {
  const auto known = std::ranges::find(counters_, counter.name, &PlannedCounter::name);
  if (known == counters_.end()) return counters_.push_back(counter);
  known->was_named = known->was_named || counter.was_named;
  for (const std::string& metric : counter.metrics) {
    if (std::ranges::count(known->metrics, metric) == 0) known->metrics.push_back(metric);
  }
}

std::vector<std::string> CounterPlan::metrics() const {
  std::vector<std::string> metrics;
  std::set<std::string_view> seen;
  for (const PlannedCounter& counter : counters_) {
    for (const std::string& metric : counter.metrics) {
      if (seen.insert(metric).second) metrics.push_back(metric);
    }
  }
  return metrics;
}

std::string MetricNames::complete(const std::string& typed) const {
  if (typed.find("__") == std::string::npos) refuse(typed, lower_case(typed), {});
  return typed.find('.') == std::string::npos ? typed + ".sum" : typed;
}

void MetricNames::refuse(const std::string& typed, const std::string& stem,
                         std::vector<std::string> metrics) const {
  // These go first, so that they win a tie.
  std::vector<std::string> known;
  for (const CounterSet& set : counter_sets()) known.push_back(set.name);
  for (const CounterRecipe& recipe : counter_recipes()) known.push_back(recipe.name);
  std::ranges::move(metrics, std::back_inserter(known));
  throw UsageError(
      fmt::format("{} has no counter '{}'.{}", owner(), typed, nearest_counter(stem, known)));
}

CounterPlan plan_counters(const std::vector<std::string>& names, const MetricNames& chip) {
  refuse_device_wide(names);
  CounterPlan plan;
  plan.add({kDurationMetric, {kDurationMetric}});
  std::vector<std::string> faults;
  for (const std::string& name : names) {
    try {
      plan_name(name, chip, plan);
    } catch (const UsageError& error) {
      faults.emplace_back(error.what());
      if (faults.size() == kMostFaultsNamed) break;
    }
  }
  if (faults.empty()) return plan;
  throw UsageError(
      fmt::format("{} `kernwire counters WORD` searches them.", fmt::join(faults, " ")));
}

}  // namespace kernwire::agent
