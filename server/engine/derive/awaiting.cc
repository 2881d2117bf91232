#include "server/engine/derive/awaiting.h"

#include <ranges>

namespace kernwire::engine::derive {
namespace {

// A wait, or the launch of some work.
struct Event {
  auto operator<=>(const Event&) const = default;

  int64_t time;
  int64_t correlation;  // kNone for a wait, which so comes first
};
using Events = IntegerMap<std::vector<Event>>;  // by stream or thread

void mark_first_launches(Events& events, IntegerSet& awaiting) {
  for (auto& [owner, list] : events) {
    if (!std::ranges::is_sorted(list)) std::ranges::stable_sort(list);
    for (size_t i = 1; i < list.size(); ++i) {
      if (list[i - 1].correlation == kNone && list[i].correlation != kNone)
        awaiting.insert(list[i].correlation);
    }
  }
}

Events stream_events(Slice& slice, int64_t process, const Launches& launches) {
  Events events;
  Interval times;
  for (const Launch& launch : launches.all()) {
    if (!launches.correlations().main().holds(launch.correlation)) continue;
    for (const Work* work : launches.work_of(launch)) {
      if (launch.start == kNone || work->lane->stream == kNone) continue;
      std::vector<Event>& list = events[work->lane->stream];
      if (list.empty() || list.back().correlation != launch.correlation)
        list.push_back({launch.start, launch.correlation});
      times.add(launch.start);
    }
  }
  IntegerMap<std::pair<int64_t, int64_t>> lasts;
  for (const auto& [lane, end] : slice.lane_ends(process)) {
    if (events.contains(lane.second)) lasts.try_emplace(lane.second, end.last);
  }
  std::vector<int64_t> correlations;
  for (const auto& [stream, last] : lasts) correlations.push_back(last.second);
  const Launches earlier(slice, process, Spans({}, std::move(correlations)));
  for (auto& [stream, list] : events) {
    const auto last = lasts.find(stream);
    const Launch* launch = last == lasts.end() ? nullptr : earlier.find(last->second.second);
    const bool is_known = launch != nullptr && launch->start != kNone;
    if (is_known) list.push_back({launch->start, launch->correlation});
    times.add(is_known ? launch->start : -kForever);
    slice.footprint().times[kTableOf<Work>].add(last == lasts.end() ? -kForever
                                                                    : last->second.first);
  }
  for (const StreamWait* wait : slice.touching<StreamWait>(process, Spans(times))) {
    if (const auto list = events.find(wait->stream); list != events.end())
      list->second.push_back({wait->start, kNone});
  }
  return events;
}

// Whether the thread's last wait before this time came after its last launch.
bool was_waiting(Slice& slice, int64_t process, int64_t thread, int64_t time) {
  Interval open = {-kForever, time - 1};
  bool is_waiting = false;
  for (const Holding& holding : std::views::reverse(slice.process(process).holdings)) {
    if (!holding.threads.contains(thread) || !open.meets(holding.bounds[kTableOf<Call>].starts))
      continue;
    const std::vector<Call>& calls = slice.rows_of<Call>(process, holding);
    for (auto next = std::ranges::upper_bound(calls, open.to, {}, &Call::start);
         next != calls.begin() && open.holds(std::prev(next)->start); --next) {
      const Call& call = *std::prev(next);
      const CallKind kind = call.name->call;
      if (call.thread != thread || !(kind.waits_for_event || kind.gives_work)) continue;
      is_waiting = kind.waits_for_event;
      open.from = call.start + 1;
    }
  }
  slice.footprint().times[kTableOf<Call>].add({open.from - 1, time});
  return is_waiting;
}

Events thread_events(Slice& slice, int64_t process, const Launches& launches) {
  Events events;
  for (const Launch& launch : launches.all()) {
    if (launch.start == kNone || launch.thread == kNone ||
        !launches.correlations().main().holds(launch.correlation))
      continue;
    const CallKind kind = launch.longest->name->call;
    if (kind.waits_for_event || kind.gives_work || launch.works > 0)
      events[launch.thread].push_back(
          {launch.start, kind.waits_for_event ? kNone : launch.correlation});
  }
  for (auto& [thread, list] : events) {
    const Event first = std::ranges::min(list);
    if (first.correlation != kNone && was_waiting(slice, process, thread, first.time))
      list.push_back({first.time, kNone});
  }
  return events;
}

}  // namespace

const IntegerSet& awaiting_work_of(Slice& slice, int64_t process) {
  return slice.once(process, 0, [&] {
    const Launches& launches = launches_of(slice, process);
    Events events = slice.process(process).has_stream_waits
                        ? stream_events(slice, process, launches)
                        : thread_events(slice, process, launches);
    IntegerSet awaiting;
    mark_first_launches(events, awaiting);
    return awaiting;
  });
}

}  // namespace kernwire::engine::derive
