#include "server/engine/collectives/waits.h"

#include <cstdlib>
#include <map>

#include "server/base/nearly_sorted.h"

namespace kernwire::engine::collectives {
namespace {

// The median of `sorted` without one of its values.
int64_t median_of_others(const std::vector<int64_t>& sorted, int64_t own) {
  const size_t middle = (sorted.size() - 1) / 2;
  return sorted[middle] < own ? sorted[middle] : sorted[middle + 1];
}

// How long each member has waited in all, by any time on its own clock.
class WaitTotals {
 public:
  WaitTotals(const Meetings& meetings, size_t members) : members_(members) {
    for (const Meeting& meeting : meetings) {
      for (const Call* call : meeting) {
        if (call->waited > 0) members_[call->member].totals.emplace_back(call->end, *call->waited);
      }
    }
    for (auto& [totals, next] : members_) {
      server::sort_nearly_sorted(totals, std::less());
      for (size_t i = 1; i < totals.size(); ++i) totals[i].second += totals[i - 1].second;
    }
  }

  // In the calls that had ended by then.
  int64_t at(size_t member, int64_t time) {
    auto& [totals, next] = members_[member];
    // Most questions are about the time of the last, or of the next call.
    const auto is_next = [&, &totals = totals](size_t place) {
      return place <= totals.size() && (place == 0 || totals[place - 1].first <= time) &&
             (place == totals.size() || time < totals[place].first);
    };
    if (!is_next(next)) ++next;
    if (!is_next(next))
      next = std::ranges::upper_bound(totals, time, {}, &Total::first) - totals.begin();
    return next == 0 ? 0 : totals[next - 1].second;
  }

 private:
  using Total = std::pair<int64_t, int64_t>;
  struct OfMember {
    std::vector<Total> totals;
    size_t next = 0;  // the first that was later than the last question's time
  };
  std::vector<OfMember> members_;
};

}  // namespace

void judge_by_durations(const Meeting& meeting, bool check_starts) {
  const Call& shortest = *std::ranges::min(meeting, {}, &Call::duration);
  const int64_t last_start = std::ranges::max(meeting, {}, &Call::start)->start;
  check_starts = check_starts && std::ranges::all_of(meeting, [&shortest](const Call* call) {
                   return std::abs(call->end - shortest.end) <= end_tolerance(*call, shortest);
                 });
  std::vector<int64_t> waits;
  waits.reserve(meeting.size());
  for (Call* call : meeting) {
    const int64_t longer = call->duration() - shortest.duration();
    call->waited =
        waits.emplace_back(check_starts ? std::min(longer, last_start - call->start) : longer);
  }
  std::ranges::sort(waits);
  for (Call* call : meeting) {
    const int64_t waited = call->waited.value_or(0);
    call->lateness = median_of_others(waits, waited) - waited;
    if (waited == 0) {
      call->delayed = waits[waits.size() / 2];
      call->came_last = call->delayed > 0;
    } else if (waits[1] > 0) {
      call->waited_for = shortest.member;
    }
  }
}

void judge_by_starts(const Meeting& meeting, const Offsets& offsets) {
  const auto start = [&offsets](const Call* call) { return call->start - offsets[call->member]; };
  Calls arrivals = meeting;
  std::ranges::sort(arrivals, {},
                    [&](const Call* call) { return std::pair(start(call), -call->end); });
  // When several sends and receives end at once, nothing shows which belong together.
  const bool can_blame = meeting.size() == 2 || !meeting.front()->is_pairwise;
  std::map<Call*, std::vector<int64_t>> waits_for;
  for (Call* call : arrivals) {
    const auto after =
        std::ranges::upper_bound(arrivals, start(call) + call->duration(), {}, start);
    Call* latest = *std::prev(after);
    // A call that was no longer than the late one's was busy, and not waiting.
    const int64_t waited = std::max<int64_t>(
        0, std::min(start(latest) - start(call), call->duration() - latest->duration()));
    call->waited = waited;
    if (waited == 0 || !can_blame) continue;
    call->lateness = -waited;
    call->waited_for = latest->member;
    waits_for[latest].push_back(waited);
  }
  for (auto& [call, waits] : waits_for) call->lateness = call->delayed = median(std::move(waits));
  arrivals.back()->came_last = can_blame && start(arrivals.back()) > start(arrivals.rbegin()[1]);
}

void excuse_passed_on_delays(const Meetings& meetings, size_t member_count) {
  WaitTotals totals(meetings, member_count);
  std::map<std::vector<size_t>, Meetings> by_members;
  std::vector<size_t> its_members;
  for (Meeting meeting : meetings) {
    std::ranges::sort(meeting, {}, &Call::member);
    its_members.clear();
    for (const Call* call : meeting) its_members.push_back(call->member);
    by_members[its_members].push_back(std::move(meeting));
  }
  for (auto& [members, series] : by_members) {
    server::sort_nearly_sorted(
        series, [](const Meeting& a, const Meeting& b) { return a.front()->end < b.front()->end; });
    // What each has waited since these members last met.
    std::vector<int64_t> since, sorted;
    for (size_t n = 0; n < series.size(); ++n) {
      since.clear();
      for (size_t i = 0; i < members.size(); ++i) {
        const int64_t before = n == 0 ? 0 : totals.at(members[i], series[n - 1][i]->end);
        since.push_back(std::max<int64_t>(0, totals.at(members[i], series[n][i]->start) - before));
      }
      sorted = since;
      std::ranges::sort(sorted);
      for (size_t i = 0; i < members.size(); ++i) {
        Call& call = *series[n][i];
        const int64_t excuse = since[i] - median_of_others(sorted, since[i]);
        if (excuse <= 0 || call.lateness <= 0) continue;
        call.delayed = std::max<int64_t>(0, call.delayed - excuse);
        call.lateness = std::max<int64_t>(0, call.lateness - excuse);
      }
    }
  }
}

}  // namespace kernwire::engine::collectives
