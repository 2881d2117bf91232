// The host's calls, and how far ahead of the GPU its launches were.
#include <queue>

#include "server/engine/derive/deriver.h"
#include "server/engine/derive/operations.h"

namespace kernwire::engine::derive {
namespace {

void time_calls(Slice& slice, int64_t process, Summary& summary) {
  Tally& times = summary["call_times"];
  const bool needs_launches = slice.filter().goes_by_names() || slice.filter().devices.is_given();
  const Launches* launches = needs_launches ? &launches_of(slice, process) : nullptr;
  IntegerMap<std::pair<Union, int64_t>> walls;
  for (const Call* call : calls_of(slice, process)) {
    if (!slice.owns(*call)) slice.footprint().chosen.add(call->start);
    if (launches != nullptr ? !launches->is_chosen(*call)
                            : !slice.filter().window.holds(call->start))
      continue;
    if (slice.owns(*call)) times.add({process, call->name->key}, {1})->add(call->duration);
    if (call->end() == kNone) continue;
    auto& [open, total] = walls[call->name->key];
    const int64_t added = open.add(call->start, call->end());
    if (slice.owns(*call)) total += added;
  }
  for (const auto& [name, wall] : walls) summary["call_walls"].add({process, name}, {wall.second});
}

// What one call gave one stream. A graph launch is one launch.
struct Queued {
  const Launch* launch;
  Interval work;
  int64_t work_ns;
  bool is_chosen;
};
using Queues = std::map<std::pair<int64_t, int64_t>, std::vector<Queued>>;  // by device and stream

void enqueue(Slice& slice, const Launches& launches, Queues& queues) {
  const Lane* lane = nullptr;
  std::vector<Queued>* queue = nullptr;
  for (const Launch& launch : launches.all()) {
    for (const Work* work : launches.work_of(launch)) {
      if (launch.end == kNone || work->end() == kNone) continue;
      if (std::exchange(lane, work->lane) != work->lane)
        queue = &queues[{lane->device, lane->stream}];
      if (queue->empty() || queue->back().launch != &launch)
        queue->push_back({&launch, {}, 0, false});
      Queued& queued = queue->back();
      queued.work.add(work->extent());
      queued.work_ns += work->duration;
      queued.is_chosen = queued.is_chosen || launches.is_chosen(*work);
      if (launch.works > 1) slice.footprint().chosen.add(work->start);
    }
  }
}

// A launch is counted where its first work that the window holds began.
bool is_counted(Slice& slice, const Launches& launches, const Queued& queued,
                const std::pair<int64_t, int64_t>& lane) {
  if (queued.launch->works == 1) return queued.is_chosen && slice.own().holds(queued.work.from);
  if (!queued.is_chosen || !queued.work.meets(slice.own())) return false;
  int64_t first = kNone;
  for (const Work* work : launches.work_of(*queued.launch)) {
    if (work->end() != kNone && std::pair(work->lane->device, work->lane->stream) == lane &&
        launches.is_chosen(*work))
      first = least_of(first, work->start);
  }
  return slice.own().holds(first);
}

void time_launches(Slice& slice, int64_t process, Tally& times) {
  if (slice.process(process).is_sampled) return;
  const Launches& launches = launches_of(slice, process);
  Interval waiting;
  for (const Work* work : work_of(slice, process)) {
    const Launch* launch = slice.owns(*work) ? launches.call_of(*work) : nullptr;
    if (launch != nullptr && launch->start != kNone) waiting.add(launch->start);
  }
  // The work that was ahead of the slice's first launches.
  std::vector<int64_t> ahead;
  for (const Work* work : slice.touching<Work>(process, Spans({waiting.from, slice.own().from}))) {
    if (!launches.correlations().holds(work->correlation)) ahead.push_back(work->correlation);
  }
  const Launches earlier(slice, process, Spans({}, std::move(ahead)));
  Queues queues;
  enqueue(slice, earlier, queues);
  enqueue(slice, launches, queues);
  for (auto& [lane, queue] : queues) {
    const auto order = [](const Queued& each) {
      return std::pair(each.launch->start, each.launch->correlation);
    };
    if (!std::ranges::is_sorted(queue, {}, order)) std::ranges::stable_sort(queue, {}, order);
    std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> ends;
    for (const Queued& queued : queue) {
      const Launch& launch = *queued.launch;
      while (!ends.empty() && ends.top() <= launch.start) ends.pop();
      const auto depth = static_cast<int64_t>(ends.size());
      ends.push(std::max(queued.work.to, launch.start + 1));
      if (launches.find(launch.correlation) != &launch ||
          !is_counted(slice, launches, queued, lane))
        continue;
      Histogram* histograms =
          times.add({process, lane.first, lane.second, launch.longest->name->key},
                    {1, depth, depth, queued.work_ns < launch.end - launch.start,
                     launch.end - launch.start, launch.longest->start});
      histograms[0].add(launch.end - launch.start);
      histograms[1].add(std::max<int64_t>(0, queued.work.from - launch.end));
    }
  }
}

void add_phases(Tally& phases, int64_t process, const Call& call, const Timed& span,
                const Work& kernel) {
  const int64_t until_start =
      kernel.start == kNone || span.start == kNone ? kNone : kernel.start - span.start;
  const bool was_queued =
      until_start != kNone && span.duration != kNone && until_start >= span.duration;
  Histogram* histograms = phases.add(
      {process, call.thread, kernel.lane->device, call.name->key, kernel.shape->name}, {1});
  if (kernel.duration != kNone)
    histograms[0].add(std::max(
        span.duration,
        until_start == kNone ? kNone : std::max<int64_t>(0, until_start + kernel.duration)));
  histograms[1].add(span.duration);
  if (was_queued) histograms[2].add(until_start - span.duration);
  histograms[3].add(kernel.duration);
}

// nsys lists a call a second time if it took a backtrace of it.
void time_phases(Slice& slice, int64_t process, Tally& phases) {
  if (slice.process(process).is_sampled) return;
  const Launches& launches = launches_of(slice, process);
  const bool has_backtraces = !slice.given_values("backtraces", process).empty();
  for_each_chosen(slice, process, [&](const Operation& kernel) {
    const Launch* launch = kernel->is_kernel() ? launches.call_of(*kernel.work) : nullptr;
    if (launch == nullptr) return;
    const Call& call = *launch->first;
    slice.footprint().chosen.add(call.start);
    if (!launches.is_chosen(call)) return;
    add_phases(phases, process, call, call, *kernel.work);
    if (!has_backtraces) return;
    if (const Stretch* backtrace =
            slice.given("backtraces", process, call.name->key).at(call.start))
      add_phases(phases, process, call, {backtrace->from, backtrace->value}, *kernel.work);
  });
}

const Deriver::Registration kCallTimes({
    .name = "call_times",
    .layouts = {{"call_times", "process, name text", "sum count", "recorded", Layout::kBySession},
                {"call_walls", "process, name text", "sum wall_ns"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const int64_t process : slice.processes()) time_calls(slice, process, summary);
        },
});

const Deriver::Registration kLaunchTimes({
    .name = "launch_times",
    .layouts = {{"launch_times", "process, device, stream, call text",
                 "sum count, sum depth_sum, max depth_max, sum shorter_than_call,"
                 "max longest_ns, with longest_start_ns",
                 "call, delay"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const int64_t process : slice.processes())
            time_launches(slice, process, summary["launch_times"]);
        },
});

const Deriver::Registration kLaunchPhases({
    .name = "launch_phases",
    .layouts = {{"launch_phases", "process, thread, device, call_name text, kernel_name text",
                 "sum launched", "whole, call, queue, kernel"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const int64_t process : slice.processes())
            time_phases(slice, process, summary["launch_phases"]);
        },
});

}  // namespace
}  // namespace kernwire::engine::derive
