#include "agent/probe/instruments/counters/split_schedule.h"

#include <algorithm>

namespace kernwire::probe {
namespace {

// A pass either reads the hardware's counters or instruments the kernel. Each kind of pass has its
// own metric for counting instructions.
constexpr const char* kInstructionCounts[] = {"smsp__inst_executed.sum",
                                              "smsp__sass_inst_executed.sum"};
// Each try takes milliseconds, and a list may have a thousand metrics.
constexpr size_t kMostPartsTried = 12;

}  // namespace

SplitSchedule::SplitSchedule(const ProfilerLibrary& cupti, const std::string& chip,
                             const Schedule& whole, const uint8_t* availability) {
  using Metrics = std::vector<std::string>;
  const auto add_if_it_fits = [&](Metrics& part, const char* metric) {
    Metrics longer = part;
    longer.insert(longer.end() - 1, metric);
    const Schedule tried(cupti, chip, longer, availability);
    if (tried.passes() != 1 || tried.metrics().size() != longer.size()) return false;
    part = std::move(longer);
    return true;
  };
  std::vector<Metrics> parts;
  for (const char* metric : whole.metrics()) {
    const auto takes_it = [&](Metrics& part) { return add_if_it_fits(part, metric); };
    const auto recent = std::span(parts).last(std::min(parts.size(), kMostPartsTried));
    if (std::ranges::any_of(recent, takes_it)) continue;
    Metrics empty_parts[] = {{kInstructionCounts[0]}, {kInstructionCounts[1]}};
    if (Metrics* begun = std::ranges::find_if(empty_parts, takes_it);
        begun != std::end(empty_parts)) {
      parts.push_back(std::move(*begun));
    } else {
      left_out_.push_back(metric);
    }
  }
  if (parts.empty()) {
    throw ProfilerFailure(CUPTI_ERROR_NOT_SUPPORTED,
                          "each counter needs a replay, which could harm this program");
  }
  for (Metrics& part : parts) parts_.emplace_back(cupti, chip, std::move(part), availability);
}

}  // namespace kernwire::probe
