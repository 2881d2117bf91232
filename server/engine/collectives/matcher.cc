#include "server/engine/collectives/matcher.h"

#include <cstdlib>
#include <functional>

#include "server/engine/collectives/by_order.h"
#include "server/engine/collectives/by_time.h"
#include "server/engine/collectives/clocks.h"
#include "server/engine/collectives/waits.h"

namespace kernwire::engine::collectives {
namespace {

size_t count_calls(const std::vector<Calls>& lists) {
  size_t calls = 0;
  for (const Calls& list : lists) calls += list.size();
  return calls;
}

// How much a match explains: the pairs of calls that it brings together.
size_t count_links(const Meetings& meetings) {
  size_t links = 0;
  for (const Meeting& meeting : meetings) links += meeting.size() * (meeting.size() - 1) / 2;
  return links;
}

bool is_numbered(const Channel& channel) {
  return std::ranges::all_of(channel.lists, [](const Calls& list) {
    return std::ranges::all_of(list, [](const Call* call) { return call->sequence.has_value(); });
  });
}

// Whether many calls met only some of the channel's members, and the trace names no group.
bool shows_groups(const Channel& channel, const Meetings& meetings) {
  size_t calls = 0;
  for (const Meeting& meeting : meetings)
    calls += meeting.size() < channel.lists.size() ? meeting.size() : 0;
  return !channel.has_group && calls * 4 >= count_calls(channel.lists);
}

class Matcher {
 public:
  explicit Matcher(const std::vector<Member>& members) : members_(members) {}

  const Meetings& judged() const { return judged_; }

  void add_together(const Channel& channel) {
    for (Meeting& meeting : match_together(channel)) {
      judge_by_durations(meeting, should_check_starts(channel, meeting));
      judged_.push_back(std::move(meeting));
    }
  }

  void add_rooted(const Channel& channel, const Clocks& clocks) {
    const int64_t spacing = spacing_of(channel.lists.front());
    for (Meeting& meeting : match_rooted(channel, clocks)) {
      if (!can_compare_starts(meeting, clocks, spacing)) continue;
      judge_by_starts(meeting, clocks.offsets());
      judged_.push_back(std::move(meeting));
    }
  }

  void add_exchanges(const Channel& channel, const Clocks& clocks) {
    // Kernels with no direction that all members ran at once are a collective. If there are only
    // two, they may be a send and a receive. A common rhythm proves nothing about those, since a
    // send need not wait.
    const auto is_collective = [&channel](const Meeting& meeting) {
      return meeting.size() > 2 && meeting.size() == channel.lists.size() &&
             meeting.front()->meaning == Meaning::kExchange;
    };
    Meetings by_time = match_by_time(channel, clocks.offsets());
    Meetings by_rhythm = match_by_rhythm(channel, members_, true);
    std::erase_if(by_rhythm, std::not_fn(is_collective));
    for (Meeting& meeting : count_links(by_rhythm) > count_links(by_time) ? by_rhythm : by_time) {
      if (is_collective(meeting)) {
        judge_by_durations(meeting, should_check_starts(channel, meeting));
      } else {
        for (Call* call : meeting) call->is_pairwise = true;
        judge_by_starts(meeting, clocks.offsets());
      }
      judged_.push_back(std::move(meeting));
    }
  }

 private:
  // On one clock, the starts are more exact than the durations. They also keep two unnamed groups
  // that happen to end together from blaming each other.
  bool should_check_starts(const Channel& channel, const Meeting& meeting) const {
    const std::optional<int64_t>& clock = members_[meeting.front()->member].clock;
    const auto shares_clock = [&](const Call* call) {
      return members_[call->member].clock == clock;
    };
    return (clock && std::ranges::all_of(meeting, shares_clock)) ||
           (!channel.has_group && meeting.size() >= 4);
  }

  bool is_complete(const Channel& channel) const {
    return std::ranges::all_of(channel.lists, [this](const Calls& list) {
      return members_[list.front()->member].is_complete;
    });
  }

  Meetings match_together(const Channel& channel) {
    if (is_numbered(channel)) return match_by_sequence(channel);
    Meetings by_time = match_by_time(channel, Offsets(members_.size()));
    const bool may_be_groups = shows_groups(channel, by_time);
    if (!may_be_groups && is_complete(channel)) {
      if (Meetings all = match_by_position(channel); !all.empty()) return all;
    }
    Meetings by_rhythm = match_by_rhythm(channel, members_, may_be_groups);
    if (count_links(by_rhythm) > count_links(by_time)) return by_rhythm;
    has_unnamed_groups_ = has_unnamed_groups_ || may_be_groups;
    return by_time;
  }

  Meetings match_rooted(const Channel& channel, const Clocks& clocks) const {
    if (is_numbered(channel)) return match_by_sequence(channel);
    Meetings by_time = match_by_time(channel, clocks.offsets());
    if (has_unnamed_groups_ && !channel.has_group) return by_time;
    // Calls that nearly all end together show which belong together, even if the windows differ.
    if (!is_complete(channel) && count_calls(by_time) * 4 >= count_calls(channel.lists) * 3 &&
        std::ranges::all_of(by_time, [&](const Meeting& meeting) {
          return meeting.size() == channel.lists.size();
        })) {
      return by_time;
    }
    Meetings by_position = match_by_position(channel);
    return by_position.empty() ? by_time : by_position;
  }

  // Where a clock is not known to be right, the times must look as if it were: calls that overlap
  // end together, and those that don't are nearer than the next collective.
  bool can_compare_starts(const Meeting& meeting, const Clocks& clocks, int64_t spacing) const {
    const auto end = [&clocks](const Call* call) {
      return call->end - clocks.offsets()[call->member];
    };
    const Call* last = std::ranges::max(
        meeting, {}, [&](const Call* call) { return end(call) - call->duration(); });
    return std::ranges::all_of(meeting, [&](const Call* call) {
      if (clocks.are_common(call->member, last->member)) return true;
      const int64_t apart = std::abs(end(last) - end(call));
      if (end(call) >= end(last) - last->duration())
        return apart <= loose_end_tolerance(*call, *last);
      const bool are_two_clocks = members_[call->member].clock && members_[last->member].clock;
      return !are_two_clocks && apart <= spacing;
    });
  }

  const std::vector<Member>& members_;
  Meetings judged_;
  bool has_unnamed_groups_ = false;
};

}  // namespace

void find_waits(const std::vector<Member>& members, const std::vector<Channel>& channels) {
  Matcher matcher(members);
  for (const Channel& channel : channels) {
    if (channel.meaning == Meaning::kTogether) matcher.add_together(channel);
  }
  const Clocks clocks(members, matcher.judged());
  for (const Channel& channel : channels) {
    if (channel.meaning == Meaning::kRooted) matcher.add_rooted(channel, clocks);
    if (channel.meaning == Meaning::kExchange) matcher.add_exchanges(channel, clocks);
  }
  excuse_passed_on_delays(matcher.judged(), members.size());
  for (const Meeting& meeting : matcher.judged()) {
    for (Call* call : meeting) call->meeting = meeting.front()->id;
  }
}

}  // namespace kernwire::engine::collectives
