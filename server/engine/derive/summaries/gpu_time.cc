// Where each GPU's time went, and why it or its streams were idle.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/gaps.h"

namespace kernwire::engine::derive {
namespace {

// Ranks may share a GPU. Returns what each of gpus_of() adds to the time in which it had work.
std::vector<int64_t> added_to_devices(const std::vector<Gpu>& gpus) {
  std::vector<int64_t> added(gpus.size());
  std::map<int64_t, std::vector<size_t>> users;
  for (size_t i = 0; i < gpus.size(); ++i) users[gpus[i].device].push_back(i);
  for (const auto& [device, numbers] : users) {
    Union busy;
    std::vector<std::tuple<int64_t, int64_t, size_t>> work;
    for (const size_t i : numbers) {
      busy.reach = std::max(busy.reach, gpus[i].busy_until);
      const auto had = std::ssize(work);
      for (const Entry& entry : gpus[i].entries) {
        if (entry.operation != nullptr) work.emplace_back(entry.start, -entry.end, i);
      }
      std::inplace_merge(work.begin(), work.begin() + had, work.end());
    }
    for (const auto& [start, minus_end, i] : work) added[i] += busy.add(start, -minus_end);
  }
  return added;
}

void sum_gpu_time(Slice& slice, Summary& summary) {
  const std::vector<Gpu>& gpus = gpus_of(slice);
  const std::vector<int64_t> added = added_to_devices(gpus);
  for (size_t i = 0; i < gpus.size(); ++i) {
    int64_t first = kNone, last = kNone, idle = 0, busy = 0, kernels = 0, compute = 0,
            communication = 0;
    for (const Entry& entry : gpus[i].entries) {
      idle += entry.gap;
      if (entry.operation == nullptr) continue;
      first = least_of(first, entry.start);
      last = std::max(last, entry.end);
      busy += entry.busy;
      kernels += entry.kernels;
      (entry.operation->kind == WorkKind::kCompute ? compute : communication) += entry.of_kind;
    }
    summary["gpu_time"].add({gpus[i].process, gpus[i].device},
                            {first, last, idle, busy, kernels, compute, communication, added[i]});
  }
}

void sum_idle(Slice& slice, Summary& summary) {
  const std::vector<Gpu>& gpus = gpus_of(slice);
  const auto& idle = idle_of(slice);
  Tally &causes = summary["idle"], &samples = summary["idle_samples"];
  const auto call_of = [](const Idle& part) {
    return part.call != nullptr ? part.call->key : kNone;
  };
  for (size_t i = 0; i < gpus.size(); ++i) {
    for (const Idle& part : idle[i]) {
      causes.add({gpus[i].process, part.cause, call_of(part), part.range},
                 {part.length, 1, part.length, part.from, gpus[i].process});
    }
    for (const auto& [part, sample] : samples_in(slice, idle[i]))
      samples.add({part->process, part->cause, call_of(*part), part->range, sample->stack}, {1});
  }
}

void sum_idle_of_streams(Slice& slice, int64_t process, Tally& causes) {
  struct Stream {
    int64_t empty_from;
    Stretches pauses;
  };
  const LaneEnds earlier = slice.lane_ends(process);
  std::map<std::pair<int64_t, int64_t>, Stream> streams;
  std::optional<GapJudge> judge;
  std::vector<Idle> parts;
  for (const Operation& work : operations_of(slice, process)) {
    if (!work.is_own || !work.is_timed) continue;
    const std::pair lane(work->lane->device, work->lane->stream);
    auto stream = streams.find(lane);
    if (stream == streams.end()) {
      const int64_t end = earlier.contains(lane) ? earlier.at(lane).end : kNone;
      slice.footprint().times[kTableOf<Work>].add(std::clamp(end, -kForever, work->start));
      stream = streams.emplace(lane, Stream{end, slice.given("pauses", process, lane.first)}).first;
    }
    int64_t from =
        std::exchange(stream->second.empty_from, std::max(stream->second.empty_from, work->end()));
    if (!work.is_chosen || from == kNone || from >= work->start) continue;
    for (const Stretch& pause : stream->second.pauses.during({from, work->start})) {
      if (pause.value <= work->start) from = std::max(from, pause.value);
    }
    if (!judge) judge.emplace(slice, process);
    parts.clear();
    judge->explain(*work.work, work->start - from, parts);
    for (const Idle& part : parts)
      causes.add({process, lane.first, lane.second, part.cause},
                 {part.length, 1, part.length, part.range});
  }
}

const Deriver::Registration kGpuTime({
    .name = "gpu_sums",
    .layouts =
        {{"gpu_time", "process, device",
          "min start_ns, max end_ns, sum idle_ns, sum busy_ns, sum kernels_ns, sum compute_ns,"
          "sum communication_ns, sum added_to_device_ns"}},
    .of_slice = sum_gpu_time,
});

const Deriver::Registration kIdle({
    .name = "idle_causes",
    .layouts = {{"idle", "process, cause text, call text, range text",
                 "sum total_ns, sum count, max max_ns, with longest_start_ns, with longest_process",
                 "", Layout::kBySession},
                {"idle_samples", "process, cause text, call text, range text, stack",
                 "sum samples"}},
    .of_slice = sum_idle,
});

const Deriver::Registration kStreamIdle({
    .name = "stream_idle_causes",
    .layouts = {{"stream_idle", "process, device, stream, cause text",
                 "sum total_ns, sum count, max max_ns, with longest_range text"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const int64_t process : slice.processes())
            sum_idle_of_streams(slice, process, summary["stream_idle"]);
        },
});

}  // namespace
}  // namespace kernwire::engine::derive
