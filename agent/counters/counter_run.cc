#include "agent/counters/counter_run.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "agent/diagnosis/counter_notes.h"
#include "common/cuda/communication.h"
#include "common/cuda/kernel_names.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

std::unique_ptr<const RE2> compile(const std::string& pattern) {
  auto compiled = std::make_unique<const RE2>(pattern, RE2::Quiet);
  if (compiled->ok()) return compiled;
  throw UsageError(fmt::format("--kernel takes a regular expression, and '{}' is not one: {}.",
                               pattern, compiled->error()));
}

}  // namespace

// Wider than what reports count as communication: a wrong guess here only loses a sample.
bool may_communicate(const std::string& demangled_kernel) {
  static const RE2 kSuspects(
      "(?i)all_?(reduce|gather)|all_?(to|2)_?all|a2a|multimem|lamport|^(put|wait)_signal|"
      "^(barrier|sync)\\w*_on_stream|^barrier_\\w*kernel");
  static const RE2 kEndsInAll("(?i)small");
  std::string name = short_kernel_name(demangled_kernel);
  RE2::GlobalReplace(&name, kEndsInAll, " ");
  return is_named_as_communication(demangled_kernel) || RE2::PartialMatch(name, kSuspects);
}

CounterRun::CounterRun(const v1::RunSpec& run, const Inspector& inspector, const fs::path& program)
    : request_(run.counters()), pattern_(compile(request_.kernel())) {
  if (const auto tag = run.tags().find(kCommunicationTag); tag != run.tags().end())
    communication_pattern_ = tag->second;
  const std::vector<std::string> names(request_.names().begin(), request_.names().end());
  CounterPlan plan;
  bool is_checked = false;
  for (const std::string& line : inspector.check_counters(program, names)) {
    const std::vector<std::string> fields = split(line, '\t');
    if (fields.size() == 2 && fields[0] == "invalid") throw UsageError(fields[1]);
    if (fields.size() == 4 && fields[0] == "counter") {
      plan.add({fields[1], split(fields[2], ','), fields[3] == "named"});
    } else if (fields.size() == 3 && fields[0] == "obstacle") {
      obstacle_ =
          counter_failure_note(0, {parse_integer(fields[1]).value_or(0), fields[2]}).message();
    }
    is_checked = line == "done";
  }
  // The program may yet bring a CUPTI of its own.
  if (!is_checked || plan.counters().empty()) plan = plan_counters(names, MetricNames());
  metrics_ = plan.metrics();
  for (const PlannedCounter& counter : plan.counters()) {
    counters_.push_back({recipe_for(counter.name), Name(counter.name), counter.was_named});
  }
}

CounterRun::~CounterRun() = default;

void CounterRun::fill(probe::CounterOrder& order) const {
  order.launch_skip = request_.launch_skip();
  order.launch_count = launches_to_measure(request_).value_or(UINT64_MAX);
  std::string list;
  for (const std::string& metric : metrics_) list += metric + '\0';
  list.copy(order.metrics.data(), order.metrics.size() - 2);
}

probe::KernelChoice CounterRun::choose(const std::string& demangled_kernel) const {
  using enum probe::KernelChoice;
  if (may_communicate(demangled_kernel) ||
      matches_communication_pattern(short_kernel_name(demangled_kernel), communication_pattern_)) {
    return kCommunicates;
  }
  return RE2::PartialMatch(demangled_kernel, *pattern_) ? kChosen : kUnmatched;
}

}  // namespace kernwire::agent
