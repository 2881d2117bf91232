// nsys's projection of each range on to the GPU: from the first start to the last end of the work
// whose calls lie wholly in it. A range that is in several slices has a part from each.
#include <queue>

#include "server/engine/derive/deriver.h"
#include "server/engine/derive/summaries/nsys_ranges.h"

namespace kernwire::engine::derive {
namespace {

// One thread's launches, in order.
class ThreadLaunches {
 public:
  void add(const Launch& launch, Interval work) {
    launches_.push_back({launch.start, std::max(launch.start, launch.end), work});
  }

  // Builds a tree in which each node spans the work of the two under it.
  void finish() {
    std::ranges::stable_sort(launches_, {}, &Entry::start);
    tree_.resize(launches_.size());
    for (const Entry& launch : launches_) tree_.push_back(launch.work);
    for (size_t node = launches_.size(); node-- > 1;) {
      tree_[node] = tree_[2 * node];
      tree_[node].add(tree_[2 * node + 1]);
    }
  }

  // How many lie in this time, and the span of their work.
  std::pair<int64_t, Interval> within(Interval time) const {
    auto first =
        std::ranges::lower_bound(launches_, time.from, {}, &Entry::start) - launches_.begin();
    auto last = std::ranges::upper_bound(launches_, time.to, {}, &Entry::start) - launches_.begin();
    while (last > first && launches_[last - 1].end > time.to) --last;
    const int64_t count = last - first;
    Interval work;
    for (first += std::ssize(launches_), last += std::ssize(launches_); first < last;
         first /= 2, last /= 2) {
      if (first % 2 == 1) work.add(tree_[first++]);
      if (last % 2 == 1) work.add(tree_[--last]);
    }
    return {count, work};
  }

 private:
  struct Entry {
    int64_t start, end;
    Interval work;
  };

  std::vector<Entry> launches_;
  std::vector<Interval> tree_;
};

std::map<int64_t, ThreadLaunches> launches_by_thread(Slice& slice, int64_t process) {
  std::map<int64_t, ThreadLaunches> threads;
  const Launches& launches = launches_of(slice, process);
  for (const Launch& launch : launches.all()) {
    if (!slice.own().holds(launch.start) || launch.start == kNone || launch.thread == kNone)
      continue;
    Interval span;
    for (const Work* work : launches.work_of(launch)) {
      if (work->end() == kNone) continue;
      slice.footprint().chosen.add(work->start);
      if (launches.is_chosen(*work)) span.add(work->extent());
    }
    if (!span.is_empty() && launches.is_chosen(*launch.first))
      threads[launch.thread].add(launch, span);
  }
  for (auto& [thread, list] : threads) list.finish();
  return threads;
}

// The columns of `projection_parts`.
enum Part : uint8_t {
  kProcess,
  kThread,
  kStart,
  kDuration,
  kDomain,
  kName,
  kIsStartEnd,
  kInstances,
  kOperations,
  kFirst,
  kLast,
  kLevel,
  kParentDomain,
  kParentName,
  kParentIsStartEnd
};

void add_whole(Tally& projections, int64_t process, const int64_t* part) {
  const int64_t instances = part[kInstances];
  if (part[kOperations] == 0 || instances == 0) return;
  Histogram* times = projections.add(
      {process, part[kDomain], part[kName], part[kIsStartEnd]},
      {instances, instances * part[kDuration], part[kOperations], instances * part[kLevel], 0});
  times->fresh.insert(times->fresh.end(), instances, part[kLast] - part[kFirst]);
  if (part[kParentIsStartEnd] != kNone)
    projections.add({process, part[kParentDomain], part[kParentName], part[kParentIsStartEnd]},
                    {0, 0, 0, 0, instances});
}

void project(Slice& slice, int64_t process, Summary& summary) {
  // Unlike a range's depth, a level counts the open ranges of every domain.
  struct Open {
    std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ends;
    std::vector<std::pair<int64_t, const Range*>> stack;
  };
  if (slice.process(process).is_sampled) return;
  Tally &projections = summary["projections"], &parts = summary["projection_parts"];
  const NsysRanges shown(slice);
  std::map<int64_t, ThreadLaunches> launches = launches_by_thread(slice, process);
  std::map<int64_t, Open> threads;
  const ChosenRanges ranges(slice, process, slice.touching<Range>(process, Spans(slice.own())));
  for (const Range* range : ranges.all()) {
    const int64_t duration =
        range->kind->is_shown_by_nsys && range->start != kNone ? shown.duration_of(*range) : kNone;
    if (duration == kNone) continue;
    const Interval time = {range->start, range->start + duration};
    Open& open = threads[range->thread];
    while (!open.ends.empty() && open.ends.top() <= time.from) open.ends.pop();
    while (!open.stack.empty() && open.stack.back().first <= time.from) open.stack.pop_back();
    const bool is_own = ranges.is_own(*range);
    const Range* parent = is_own && !open.stack.empty() ? open.stack.back().second : nullptr;
    const auto [count, work] = launches[range->thread].within(time);
    const int64_t part[] = {
        process,
        range->thread,
        range->start,
        duration,
        NsysRanges::domain_of(*range),
        shown.name_of(*range),
        NsysRanges::is_start_end(*range),
        is_own,
        count,
        count == 0 ? kNone : work.from,
        work.to,
        is_own ? std::ssize(open.ends) : kNone,
        parent != nullptr ? NsysRanges::domain_of(*parent) : kNone,
        parent != nullptr ? shown.name_of(*parent) : kNone,
        parent != nullptr ? static_cast<int64_t>(NsysRanges::is_start_end(*parent)) : kNone};
    if (slice.own().holds(time)) {
      add_whole(projections, process, part);
    } else {
      parts.add_row(part);
    }
    open.ends.push(time.to);
    open.stack.emplace_back(time.to, range);
  }
}

void join_parts(Summary& summary, bool is_exact) {
  Tally joined(summary["projections"].layout());
  Tally& parts = summary["projection_parts"];
  for (size_t i = 0; i < parts.size(); ++i) add_whole(joined, kNone, parts.row(i));
  joined.settle(is_exact);
  summary["projections"].merge(joined);
  parts = Tally(parts.layout());
}

const Deriver::Registration kProjections({
    .name = "projections",
    .layouts =
        {{"projections", "process, domain text, name text, is_start_end flag",
          "sum instances, sum range_ns, sum operations, sum levels, sum children", "projected",
          Layout::kBySession},
         {"projection_parts",
          "process, thread, start_ns, duration_ns, domain text, name text, is_start_end flag",
          "sum instances, sum operations, min first_ns, max last_ns, max level, max parent_domain "
          "text,"
          "max parent_name text, max parent_is_start_end"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const int64_t process : slice.processes()) project(slice, process, summary);
        },
    .finish = join_parts,
});

}  // namespace
}  // namespace kernwire::engine::derive
