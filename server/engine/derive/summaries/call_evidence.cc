// What the rules of advice need to know of the calls that held the host up. Only those between a
// thread's first and last launch count, and only the whole session can tell which launches those
// are. So calls are summed in cells, in none of which either can fall.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/host_calls.h"
#include "server/engine/derive/host_ranges.h"
#include "server/engine/derive/stacks.h"

namespace kernwire::engine::derive {
namespace {

// As in analysis/tables/hot_allocators.sql.
constexpr size_t kFewestFrees = 5;

class CallEvidence {
 public:
  CallEvidence(Slice& slice, int64_t process, Summary& summary)
      : slice_(slice),
        process_(process),
        summary_(summary),
        launches_(launches_of(slice, process)) {}

  void find_launches();
  void sum_waits();
  void sum_allocations();

 private:
  // The time of the first call in the cell.
  int64_t cell_of(int64_t thread, int64_t time);
  int64_t launch_before(int64_t time);

  Slice& slice_;
  const int64_t process_;
  Summary& summary_;
  const Launches& launches_;
  IntegerMap<std::vector<int64_t>> cuts_;  // by thread
  std::map<std::pair<int64_t, int64_t>, int64_t> cells_;
  std::vector<std::pair<int64_t, int64_t>>
      launched_;  // the start and correlation of chosen work's launches
};

void CallEvidence::find_launches() {
  if (slice_.process(process_).is_sampled) return;
  const Stretches windows = slice_.given("windows", process_);
  std::map<int64_t, Stretches> start_ups;
  for (const int64_t device : slice_.process(process_).devices)
    start_ups.emplace(device, slice_.given("start_ups", process_, device));
  std::map<std::pair<int64_t, int64_t>, Interval> spans;  // by thread and window
  for (const Launch& launch : launches_.all()) {
    if (!slice_.own().holds(launch.start)) continue;
    bool is_chosen = false, is_steady = false;
    for (const Work* work : launches_.work_of(launch)) {
      if (work->end() == kNone) continue;
      slice_.footprint().chosen.add(work->start);
      if (!launches_.is_chosen(*work)) continue;
      is_chosen = true;
      is_steady = is_steady || start_ups.at(work->lane->device).at(work->start) == nullptr;
    }
    if (is_chosen) launched_.emplace_back(launch.start, launch.correlation);
    if (is_steady && launch.thread != kNone)
      spans[{launch.thread, windows.value_at(launch.start)}].add(launch.start);
  }
  if (!std::ranges::is_sorted(launched_)) std::ranges::sort(launched_);
  for (const auto& [key, span] : spans)
    cuts_[key.first].insert(cuts_[key.first].end(), {span.from, span.to});

  // The spans themselves go by where the work ran, since a filter's window does.
  Tally& launch_spans = summary_["launch_spans"];
  for_each_chosen(slice_, process_, [&](const Operation& work) {
    const Launch* launch = work.is_timed ? launches_.call_of(*work.work) : nullptr;
    if (launch != nullptr && launch->thread != kNone &&
        start_ups.at(work->lane->device).at(work->start) == nullptr)
      launch_spans.add({process_, launch->thread, windows.value_at(launch->start)},
                       {launch->start, launch->start});
  });
}

int64_t CallEvidence::cell_of(int64_t thread, int64_t time) {
  const auto [first, last] = std::ranges::equal_range(cuts_[thread], time);
  const auto begin = cuts_[thread].begin();
  return cells_.try_emplace({thread, (first - begin) + (last - begin)}, time).first->second;
}

void CallEvidence::sum_waits() {
  Tally& waits = summary_["blocking_cells"];
  const HostRanges* ranges = nullptr;
  for (const Wait& wait : host_calls_of(slice_, process_).waits()) {
    if (wait.rule == kNone || !slice_.own().holds(wait.start) || wait.call->correlation == kNone ||
        !launches_.is_chosen(*wait.call)) {
      continue;
    }
    if (ranges == nullptr) ranges = &host_ranges_of(slice_, process_);
    waits.add({process_, wait.thread, cell_of(wait.thread, wait.start), wait.rule,
               wait.call->name->key, ranges->label_during(wait.thread, {wait.start, wait.start}),
               stack_of(*wait.call, launches_)},
              {1, wait.end - wait.start, wait.bytes, wait.work_ns, wait.is_pageable,
               wait.end - wait.start, wait.start});
  }
}

// The correlation of the last launch of chosen work.
int64_t CallEvidence::launch_before(int64_t time) {
  const auto next = std::ranges::upper_bound(launched_, std::pair(time, INT64_MAX));
  if (next != launched_.begin()) return std::prev(next)->second;
  return slice_.once(process_, 0, [&] {
    const auto is_own = [this](const Launch& launch) { return launch.start >= slice_.own().from; };
    const auto first = std::ranges::find_if(launches_.all(), is_own);
    return first == launches_.all().end()
               ? kNone
               : nearest_work(slice_, process_, first->correlation, false).correlation;
  });
}

void CallEvidence::sum_allocations() {
  Tally &allocations = summary_["allocation_cells"], &frees = summary_["freeing_launches"];
  std::map<std::pair<int64_t, int64_t>, IntegerSet> seen;
  Nesting nesting;
  for (const Call* call : calls_of(slice_, process_)) {
    if (!call->name->call.allocates || call->start == kNone) continue;
    slice_.footprint().chosen.add(call->start);
    if (!launches_.is_chosen(*call) || !nesting.is_outermost(*call) || !slice_.owns(*call))
      continue;
    const bool is_free = call->name->call.gives_back;
    const int64_t cell = cell_of(call->thread, call->start);
    allocations.add(
        {process_, call->thread, cell, stack_of(*call, launches_)},
        {!is_free, is_free, call->duration, call->duration, call->start, call->name->key});
    IntegerSet& launches = seen[{call->thread, cell}];
    if (is_free && launches.size() < kFewestFrees &&
        launches.insert(launch_before(call->start)).second)
      frees.add({process_, call->thread, cell, launch_before(call->start)});
  }
}

const Deriver::Registration kCallEvidence({
    .name = "call_evidence",
    .layouts =
        {{"launch_spans", "process, thread, window_ns", "min first_ns, max last_ns"},
         {"blocking_cells", "process, thread, cell_ns, rule text, call text, label text, stack",
          "sum calls, sum blocked_ns, sum bytes, sum work_ns, max is_pageable flag, max max_ns, "
          "with start_ns"},
         {"allocation_cells", "process, thread, cell_ns, stack",
          "sum taken, sum freed, sum total_ns, max max_ns, with start_ns, with slowest text"},
         {"freeing_launches", "process, thread, cell_ns, correlation"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const int64_t process : slice.processes()) {
            CallEvidence evidence(slice, process, summary);
            evidence.find_launches();
            evidence.sum_waits();
            evidence.sum_allocations();
          }
        },
});

}  // namespace
}  // namespace kernwire::engine::derive
