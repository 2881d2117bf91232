#include "agent/counters/counter_run.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "agent/diagnosis/counter_notes.h"
#include "common/kernel_names.h"
#include "common/text.h"

namespace kernwire::agent {
namespace {

std::unique_ptr<const RE2> compile(const std::string& pattern) {
  auto compiled = std::make_unique<const RE2>(pattern, RE2::Quiet);
  if (compiled->ok()) return compiled;
  throw UsageError(fmt::format("--kernel takes a regular expression, and '{}' is none: {}.",
                               pattern, compiled->error()));
}

}  // namespace

// Wider than what reports count as communication: a wrong guess here only loses a sample.
bool may_communicate(const std::string& demangled_kernel) {
  static const RE2 kLibraries(
      R"((?i)^(void )?([nr]ccl|msccl|nvshmem|deep_ep::|dpsk::ep::|c10d::symmetric_memory::))");
  static const RE2 kCollectives(
      "(?i)cross_device_reduce|all_?reduce|all_?gather|reduce_?scatter|all_?(to|2)_?all|multimem|"
      "^[nr]ccl|^msccl|nvshmem|userbuffers|^(barrier|sync)\\w*_on_stream|^barrier_kernel");
  static const RE2 kEndsInAll("(?i)small");
  std::string name = short_kernel_name(demangled_kernel);
  RE2::GlobalReplace(&name, kEndsInAll, " ");
  return RE2::PartialMatch(demangled_kernel, kLibraries) || RE2::PartialMatch(name, kCollectives);
}

CounterRun::CounterRun(const v1::CounterRequest& request, const Inspector& inspector,
                       const fs::path& program)
    : request_(request), pattern_(compile(request.kernel())) {
  const std::vector<std::string> names(request.names().begin(), request.names().end());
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
  if (may_communicate(demangled_kernel)) return kCommunicates;
  return RE2::PartialMatch(demangled_kernel, *pattern_) ? kChosen : kUnmatched;
}

}  // namespace kernwire::agent
