#include "server/engine/collectives/by_order.h"

#include <cstdlib>
#include <map>
#include <set>

namespace kernwire::engine::collectives {
namespace {

// Shifts that are tried on each side of a likely one.
constexpr int64_t kShiftReach = 48;
constexpr int64_t kMostSamples = 256;
// Two processes' records of one clock may differ by this much.
constexpr int64_t kSameClockNs = 100'000;

Meetings without_lone_calls(Meetings meetings) {
  std::erase_if(meetings, [](const Meeting& meeting) { return meeting.size() < 2; });
  return meetings;
}

// Two members' lists side by side: ours[i] is paired with theirs[i + shift].
struct Pairing {
  const Calls* ours;
  const Calls* theirs;
  int64_t shift;

  int64_t first() const { return std::max<int64_t>(0, -shift); }
  int64_t stop() const { return std::min(std::ssize(*ours), std::ssize(*theirs) - shift); }
  int64_t size() const { return stop() - first(); }
  const Call& our(int64_t i) const { return *(*ours)[i]; }
  Call& their(int64_t i) const { return *(*theirs)[i + shift]; }
  // If the pair is right, this is how far their clock is ahead.
  int64_t lag(int64_t i) const { return their(i).end - our(i).end; }
  int64_t tolerance(int64_t i) const { return end_tolerance(our(i), their(i)); }
  int64_t change(int64_t i) const { return std::abs(lag(i) - lag(i - 1)); }
  // A clock may be off and may drift, but it does not jump from one pair to the next.
  bool is_steady(int64_t i) const {
    return i > first() && i < stop() && change(i) <= std::max(tolerance(i), tolerance(i - 1));
  }
};

struct Fit {
  Pairing pairing;
  double roughness = 0;  // the mean change of the lag
  int64_t lag = 0;
  bool ends_together = false;
  bool is_only_fit = false;
};

std::optional<Fit> try_fit(const Pairing& pairing) {
  const int64_t shorter = std::min(std::ssize(*pairing.ours), std::ssize(*pairing.theirs));
  const int64_t fewest =
      pairing.shift == 0 && pairing.ours->size() == pairing.theirs->size() ? 2 : 3;
  if (pairing.size() < std::max(fewest, shorter / 2)) return std::nullopt;
  const int64_t samples = std::min(pairing.size() - 1, kMostSamples);
  int64_t unsteady = 0;
  int64_t together = 0;
  Fit fit{pairing};
  std::vector<int64_t> lags;
  for (int64_t sample = 0; sample < samples; ++sample) {
    const int64_t i = pairing.first() + 1 + sample * (pairing.size() - 1) / samples;
    if (!sizes_agree(pairing.our(i), pairing.their(i)) ||
        !sizes_agree(pairing.our(i - 1), pairing.their(i - 1))) {
      return std::nullopt;
    }
    if (!pairing.is_steady(i) && ++unsteady * 5 > samples) return std::nullopt;
    together += std::abs(pairing.lag(i)) <= pairing.tolerance(i) ? 1 : 0;
    fit.roughness += static_cast<double>(pairing.change(i)) / static_cast<double>(samples);
    lags.push_back(pairing.lag(i));
  }
  fit.lag = median(std::move(lags));
  fit.ends_together = together * 2 > samples;
  return fit;
}

// Around the shifts that line up the first calls, the last calls, and the clocks as they are.
std::set<int64_t> likely_shifts(const Calls& ours, const Calls& theirs) {
  const int64_t middle = std::ssize(ours) / 2;
  const auto simultaneous = std::ranges::lower_bound(theirs, ours[middle]->end, {}, &Call::end);
  std::set<int64_t> shifts;
  for (const int64_t centre : {int64_t{0}, std::ssize(theirs) - std::ssize(ours),
                               simultaneous - theirs.begin() - middle}) {
    for (int64_t step = -kShiftReach; step <= kShiftReach; ++step) shifts.insert(centre + step);
  }
  return shifts;
}

std::optional<Fit> best_fit(const Calls& ours, const Calls& theirs) {
  std::vector<Fit> fits;
  for (const int64_t shift : likely_shifts(ours, theirs)) {
    if (const auto fit = try_fit({&ours, &theirs, shift})) fits.push_back(*fit);
  }
  if (fits.empty()) return std::nullopt;
  // A regular job also fits one step further on. Only its jitter can tell those fits apart.
  const double smoothest = std::ranges::min(fits, {}, &Fit::roughness).roughness;
  std::erase_if(fits, [smoothest](const Fit& fit) {
    return fit.roughness > (fit.ends_together ? 10 : 3) * smoothest + 1;
  });
  Fit best = std::ranges::max(fits, {}, [](const Fit& fit) {
    return std::tuple(fit.ends_together, fit.pairing.size(), -std::abs(fit.lag));
  });
  best.is_only_fit = fits.size() == 1;
  return best;
}

// Whether the lag can be explained by clock offset. Another group may keep the same rhythm, a
// little later.
bool is_lag_of_clock(const Fit& fit, const Member& us, const Member& them, bool may_be_groups) {
  if (fit.ends_together) return true;
  if (std::abs(fit.lag) <= kSameClockNs) return !may_be_groups || fit.is_only_fit;
  if (us.clock && us.clock == them.clock) return false;
  return !may_be_groups || std::abs(fit.lag) > 2 * spacing_of(*fit.pairing.ours);
}

// The list of middle length. The choice must not depend on how ranks are numbered.
const Calls& reference_list(const Channel& channel) {
  std::vector<std::tuple<size_t, double, const Calls*>> keys;
  for (const Calls& list : channel.lists) {
    double total = 0;
    for (const Call* call : list) total += static_cast<double>(call->duration());
    keys.emplace_back(list.size(), total, &list);
  }
  std::ranges::sort(keys);
  return *std::get<const Calls*>(keys[keys.size() / 2]);
}

}  // namespace

Meetings match_by_sequence(const Channel& channel) {
  // Several kernels may share a number.
  std::map<std::pair<int64_t, int64_t>, Meeting> numbered;
  for (const Calls& list : channel.lists) {
    std::map<int64_t, int64_t> seen;
    for (Call* call : list) {
      if (call->sequence) numbered[{*call->sequence, seen[*call->sequence]++}].push_back(call);
    }
  }
  Meetings meetings;
  for (auto& [number, meeting] : numbered) {
    const auto agrees = [first = meeting.front()](const Call* call) {
      return sizes_agree(*first, *call);
    };
    if (std::ranges::all_of(meeting, agrees)) meetings.push_back(std::move(meeting));
  }
  return without_lone_calls(std::move(meetings));
}

Meetings match_by_position(const Channel& channel) {
  Meetings meetings(channel.lists.front().size());
  for (const Calls& list : channel.lists) {
    if (list.size() != meetings.size()) return {};
    for (size_t i = 0; i < list.size(); ++i) {
      if (!meetings[i].empty() && !sizes_agree(*meetings[i].front(), *list[i])) return {};
      meetings[i].push_back(list[i]);
    }
  }
  return without_lone_calls(std::move(meetings));
}

Meetings match_by_rhythm(const Channel& channel, const std::vector<Member>& members,
                         bool may_be_groups) {
  const Calls& ours = reference_list(channel);
  Meetings meetings;
  for (Call* call : ours) meetings.push_back({call});
  for (const Calls& theirs : channel.lists) {
    if (&theirs == &ours) continue;
    const std::optional<Fit> fit = best_fit(ours, theirs);
    if (!fit || !is_lag_of_clock(*fit, members[ours.front()->member],
                                 members[theirs.front()->member], may_be_groups)) {
      continue;
    }
    const Pairing& pairing = fit->pairing;
    for (int64_t i = pairing.first(); i < pairing.stop(); ++i) {
      if (sizes_agree(pairing.our(i), pairing.their(i)) &&
          (pairing.is_steady(i) || pairing.is_steady(i + 1))) {
        meetings[i].push_back(&pairing.their(i));
      }
    }
  }
  return without_lone_calls(std::move(meetings));
}

}  // namespace kernwire::engine::collectives
