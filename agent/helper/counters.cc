#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "agent/helper/chip_metrics.h"
#include "agent/helper/jobs.h"
#include "agent/helper/nvidia.h"
#include "agent/host/cupti_finder.h"
#include "agent/host/inspector.h"
#include "common/cuda/counter_names.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::helper {
namespace {

using probe::ProfilerFailure;
using probe::ProfilerLibrary;
using Words = std::vector<std::string>;

// People know the products better than their chips.
const std::map<std::string, std::string> kProducts = {
    {"t4", "TU104"},      {"a100", "GA100"},    {"a30", "GA100"},     {"a10", "GA102"},
    {"a40", "GA102"},     {"h100", "GH100"},    {"h200", "GH100"},    {"h20", "GH100"},
    {"gh200", "GH100"},   {"l4", "AD104"},      {"l40", "AD102"},     {"l40s", "AD102"},
    {"b200", "GB100"},    {"gb200", "GB100"},   {"rtx3090", "GA102"}, {"rtx4080", "AD103"},
    {"rtx4090", "AD102"}, {"rtx5080", "GB203"}, {"rtx5090", "GB202"}};

// If the real chip can't be asked, error messages are about this one.
constexpr const char* kTypicalChip = "GH100";

void answer(const Words& fields) {
  std::string line;
  for (const std::string& field : fields) {
    line += (line.empty() ? "" : "\t") + (field.empty() ? " " : printable(field));
  }
  fmt::print("{}\n", line);
}

std::string find_cupti(const std::string& program) {
  const Environment environment = Environment::current();
  const agent::Inspector inspector(fs::read_symlink("/proc/self/exe"), environment, std::nullopt);
  const agent::CuptiChoice choice =
      agent::CuptiFinder(inspector, true).choose(environment, {}, program);
  if (!choice.path.empty()) return choice.path;
  throw Error(ErrorCode::kUnavailable,
              choice.rejected.empty()
                  ? fmt::format("there is no libcupti in {}", fmt::join(choice.searched, ", "))
                  : fmt::format("no libcupti on this host is compatible ({})",
                                fmt::join(choice.rejected, "; ")));
}

struct VisibleChips {
  Words chips;
  std::optional<ProfilerFailure> obstacle;
};

// This makes no context and takes no lock, since other ranks may be starting on the same GPUs.
VisibleChips visible_chips(const ProfilerLibrary& cupti) {
  VisibleChips visible;
  const Library cuda("libcuda.so.1");
  int count = 0;
  if (cuda.call("cuInit", 0U) == CUDA_SUCCESS) cuda.call("cuDeviceGetCount", &count);
  for (CUdevice device = 0; device < count; ++device) {
    try {
      const std::string chip = cupti.chip_of(device);
      if (std::ranges::count(visible.chips, chip) == 0) visible.chips.push_back(chip);
    } catch (const ProfilerFailure& failure) {
      visible.obstacle = failure;
    }
  }
  return visible;
}

std::string choose_chip(const ProfilerLibrary& cupti, const std::string& typed) {
  const Words known = cupti.chips();
  if (typed.empty()) {
    const VisibleChips visible = visible_chips(cupti);
    if (!visible.chips.empty()) return visible.chips.front();
    throw UsageError(fmt::format(
        "{}. Name a chip with --chip: {}.",
        visible.obstacle ? fmt::format("the GPU's chip is unknown, as {}", visible.obstacle->what())
                         : "CUDA sees no GPU here",
        fmt::join(known, ", ")));
  }
  std::string product_name = lower_case(typed);
  std::erase_if(product_name, [](char c) { return c == ' ' || c == '-'; });
  const auto product = kProducts.find(product_name);
  const std::string wanted = lower_case(product != kProducts.end() ? product->second : typed);
  for (const std::string& chip : known) {
    if (lower_case(chip) == wanted) return chip;
  }
  throw UsageError(fmt::format("this CUPTI knows no chip '{}'.{} It knows {}.", typed,
                               suggestion(typed, known), fmt::join(known, ", ")));
}

void print_plan(const agent::CounterPlan& plan) {
  for (const agent::PlannedCounter& counter : plan.counters()) {
    answer({"counter", counter.name, fmt::to_string(fmt::join(counter.metrics, ",")),
            counter.was_named ? "named" : "member"});
  }
}

// Returns the passes.
size_t check_schedule(const ProfilerLibrary& cupti, const std::string& chip,
                      const agent::CounterPlan& plan) {
  const probe::Schedule schedule(cupti, chip, plan.metrics());
  const std::set<std::string> accepted(schedule.metrics().begin(), schedule.metrics().end());
  for (const agent::PlannedCounter& counter : plan.counters()) {
    for (const std::string& metric : counter.metrics) {
      if (accepted.contains(metric) || !counter.was_named) continue;
      throw UsageError(fmt::format("{} can't collect {} for a kernel. Leave out '{}'.", chip,
                                   metric, counter.name));
    }
  }
  return schedule.passes();
}

void plan(const ProfilerLibrary& cupti, const std::string& chip, const Words& names) {
  const agent::CounterPlan planned = agent::plan_counters(names, ChipMetrics(cupti, chip));
  answer({"chip", chip, std::to_string(check_schedule(cupti, chip, planned))});
  print_plan(planned);
}

// It is enough for one chip to have the counters, since the program may use only some GPUs of a
// mixed set. Even if no chip is known, misspelt names can be found.
void check(const ProfilerLibrary& cupti, const Words& names) {
  agent::refuse_device_wide(names);
  const VisibleChips visible = visible_chips(cupti);
  const bool is_blind = visible.chips.empty();
  if (is_blind && visible.obstacle) {
    answer({"obstacle", std::to_string(visible.obstacle->result), visible.obstacle->what()});
  }
  std::string fault;
  agent::CounterPlan all;
  for (const std::string& chip : is_blind ? cupti.chips() : visible.chips) {
    try {
      const agent::CounterPlan planned = agent::plan_counters(names, ChipMetrics(cupti, chip));
      if (!is_blind) check_schedule(cupti, chip, planned);
      for (const agent::PlannedCounter& counter : planned.counters()) all.add(counter);
    } catch (const UsageError& error) {
      if (fault.empty() || chip == kTypicalChip) fault = error.what();
    } catch (const ProfilerFailure&) {
      // CUPTI lists chips that it no longer supports.
      if (!is_blind) throw;
    }
  }
  if (all.counters().empty() && !fault.empty()) {
    throw UsageError((is_blind ? "no chip has all of these counters. For example, " : "") + fault);
  }
  print_plan(all);
}

void search(const ProfilerLibrary& cupti, const std::string& chip, const Words& words) {
  const auto offer = [&](const ChipMetrics::Description& entry) {
    const std::string text = lower_case(entry.name + " " + entry.kind + " " + entry.text);
    const auto occurs = [&](const std::string& word) {
      return text.find(lower_case(word)) != std::string::npos;
    };
    if (std::ranges::all_of(words, occurs)) {
      answer({"found", entry.name, entry.kind, entry.unit, entry.text});
    }
  };
  const ChipMetrics metrics(cupti, chip);
  answer({"chip", chip});
  for (const CounterSet& set : counter_sets()) offer({set.name, "set", "", set.description});
  for (const CounterRecipe& recipe : counter_recipes()) {
    if (recipe.inputs([&](const std::string& name) { return metrics.has(name); }).empty()) continue;
    offer({recipe.name, recipe.is_legacy ? "legacy" : "derived", "",
           recipe.description + (recipe.approximation.empty() ? "" : " (approximate)")});
  }
  for (ChipMetrics::Description& metric : metrics.describe_all()) {
    if (agent::is_device_wide(metric.name)) {
      metric.text.insert(0, "Device-wide, so --counters refuses it: ");
    }
    offer(metric);
  }
}

}  // namespace

int answer_about_counters(const std::string& question, const std::string& subject,
                          const Words& words) {
  try {
    const ProfilerLibrary cupti(find_cupti(question == "check" ? subject : ""));
    if (question == "check") check(cupti, words);
    if (question == "plan") plan(cupti, choose_chip(cupti, subject), words);
    if (question == "search") search(cupti, choose_chip(cupti, subject), words);
    answer({"done"});
  } catch (const UsageError& error) {
    answer({"invalid", error.what()});
  } catch (const std::exception& error) {
    answer({"failed", error.what()});
  }
  return 0;
}

}  // namespace kernwire::helper
