#include "server/engine/collectives/clocks.h"

#include <cstdlib>
#include <map>
#include <numeric>

namespace kernwire::engine::collectives {

Clocks::Clocks(const std::vector<Member>& members, const Meetings& ended_together)
    : offsets_(members.size()), families_(members.size()) {
  std::iota(families_.begin(), families_.end(), 0);
  std::map<int64_t, size_t> first_with_clock;
  for (size_t member = 0; member < members.size(); ++member) {
    if (const auto& clock = members[member].clock)
      families_[member] = first_with_clock.try_emplace(*clock, member).first->second;
  }

  struct Readings {
    std::vector<int64_t> lags, tolerances;
  };
  std::map<std::pair<size_t, size_t>, Readings> pairs;
  for (const Meeting& meeting : ended_together) {
    const Call& first = *std::ranges::min(meeting, {}, &Call::member);
    for (const Call* call : meeting) {
      if (are_common(first.member, call->member)) continue;
      Readings& readings = pairs[{first.member, call->member}];
      readings.lags.push_back(call->end - first.end);
      readings.tolerances.push_back(end_tolerance(first, *call));
    }
  }
  for (auto& [pair, readings] : pairs) {
    // If the clocks differ by less than the calls' ends can measure, leave them alone.
    const int64_t lag = median(std::move(readings.lags));
    join(pair.first, pair.second, std::abs(lag) > median(std::move(readings.tolerances)) ? lag : 0);
  }
}

void Clocks::join(size_t a, size_t b, int64_t ahead) {
  if (are_common(a, b)) return;
  const size_t family = families_[b];
  const int64_t correction = offsets_[a] + ahead - offsets_[b];
  for (size_t member = 0; member < families_.size(); ++member) {
    if (families_[member] != family) continue;
    families_[member] = families_[a];
    offsets_[member] += correction;
  }
}

}  // namespace kernwire::engine::collectives
