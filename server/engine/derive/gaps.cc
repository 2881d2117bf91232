#include "server/engine/derive/gaps.h"

#include "server/engine/derive/awaiting.h"
#include "server/engine/derive/words.h"

namespace kernwire::engine::derive {
namespace {

constexpr int64_t kUsualLatency = 30 * kMicrosecond;
constexpr int64_t kUsualLaunch = 50 * kMicrosecond;

// Of the time from `from` until `to`.
int64_t time_in(const Stretches& stretches, int64_t from, int64_t to) {
  int64_t total = 0;
  for (const Stretch& stretch : stretches.during({from, to}))
    total += std::min(stretch.to + 1, to) - std::max(stretch.from, from);
  return total;
}

}  // namespace

GapJudge::GapJudge(Slice& slice, int64_t process)
    : slice_(slice),
      process_(process),
      launches_(launches_of(slice, process)),
      calls_(host_calls_of(slice, process)),
      ranges_(host_ranges_of(slice, process)),
      host_times_(host_times_of(slice, process)),
      awaiting_(awaiting_work_of(slice, process)),
      missing_(slice.given("missing_work", process)),
      profiler_(slice.given("excused_time", process, words::kProfiler)),
      migrations_(slice.given("excused_time", process, words::kMigration)) {}

const HostCalls& GapJudge::calls_at(int64_t time) {
  return slice_.own().holds(time) ? calls_ : host_calls_during(slice_, process_, {time, time});
}

const HostRanges& GapJudge::ranges_at(int64_t time) {
  return host_times_.holds(time) ? ranges_ : host_ranges_at(slice_, process_, time);
}

bool GapJudge::is_loading(int64_t thread, Interval late) {
  if (late.to - late.from < kMillisecond) return false;
  const int64_t middle = (late.from + late.to) / 2;
  const Interval loading = ranges_at(middle).loading_at(thread, middle);
  if (loading.is_empty() ||
      2 * (std::min(loading.to, late.to) - std::max(loading.from, late.from)) <
          late.to - late.from) {
    return false;
  }
  // A loader that waited for the GPU is not what held it up.
  const Interval before = {std::min(loading.from, late.from), late.from};
  const Wait* wait =
      (slice_.own().holds(before) ? calls_ : host_calls_during(slice_, process_, before))
          .wait_by(late.from);
  return wait == nullptr || wait->end <= loading.from;
}

void GapJudge::explain(const Work& work, int64_t gap, std::vector<Idle>& parts) {
  const int64_t from = work.start - gap;
  static const Launch kNoLaunch = {kNone};
  const Launch* found = launches_.call_of(work);
  const Launch& launch = found != nullptr ? *found : kNoLaunch;
  const std::span<const Stretch> missing = missing_.during({from, work.start});
  const bool lacks_work =
      !missing.empty() && missing.front().value < least_of(work.start, launch.start);
  const int64_t called = lacks_work ? missing.front().value : launch.start;
  // A call that waits for its copy has launched it long before it returns, unless it has to stage
  // the data.
  const bool returns_late = work.shape->kind == WorkKind::kCopy && launch.end >= work.end() &&
                            !(work.shape->is_pageable && work.shape->is_upload);
  const int64_t cut = launch.end == kNone ? from
                      : lacks_work        ? called
                      : returns_late      ? launch.start + kUsualLaunch
                                          : launch.end;
  const int64_t launched = std::clamp(cut, from, work.start);
  const int64_t delay = work.start - launched;

  Idle later = {launched, delay, delay <= kUsualLatency ? words::kLatency : words::kQueued};
  if (lacks_work || launch.end == kNone) {
    later.cause = !lacks_work && work.shape->is_managed ? words::kMigration : words::kUnknown;
  } else if ((launched == from || delay > kUsualLatency) && awaiting_.contains(work.correlation)) {
    later.cause = words::kStreamWait;
  }
  later.process = process_;
  later.launch = found;
  later.is_in_graph =
      work.is_in_graph || (found != nullptr && launch.longest->name->call.mentions_graph);
  later.lacks_work = lacks_work;

  if (launched > from) {
    Idle hosts = {from, launched - from, words::kHostLate};
    hosts.process = process_;
    hosts.launch = found;
    hosts.is_in_graph = later.is_in_graph;
    hosts.latency = later.cause == words::kLatency ? delay : 0;
    hosts.is_loading = is_loading(launch.thread, {from, launched});
    const Wait* wait = calls_at(from).wait_by(from);
    if (wait != nullptr && wait->end >= from) hosts.blocked = wait->end - wait->start;
    // Had the host not waited, its next launch would have been in time.
    if (hosts.blocked != kNone && !hosts.is_loading &&
        called - wait->end <= std::max(kUsualLaunch, hosts.blocked) &&
        launched - wait->end <= std::max(kMillisecond, hosts.blocked)) {
      hosts.cause = words::kSync;
      hosts.call = wait->call->name;
      hosts.range = ranges_at(wait->start).label_during(wait->thread, {wait->start, wait->start});
    } else {
      const int64_t middle = (from + launched) / 2;
      if (const Call* call = calls_at(middle).call_during(launch.thread, {from, launched}))
        hosts.call = call->name;
      hosts.range = ranges_at(middle).label_during(launch.thread, {from, launched});
    }
    add(hosts, parts);
  }
  if (delay == 0) return;
  if (called != kNone && launch.thread != kNone)
    later.range = ranges_at(called).label_during(launch.thread, {called, called});
  add(later, parts);
}

// Time that is not the program's to answer for becomes parts of its own.
void GapJudge::add(Idle part, std::vector<Idle>& parts) {
  if (part.cause == words::kLatency || part.cause == words::kStreamWait)
    return parts.push_back(part);
  const int64_t profiler = time_in(profiler_, part.from, part.from + part.length);
  const int64_t migration = time_in(migrations_, part.from, part.from + part.length);
  part.length -= profiler + migration;
  if (part.length > 0) parts.push_back(part);
  if (profiler > 0)
    parts.push_back(
        {.from = part.from, .length = profiler, .cause = words::kProfiler, .process = process_});
  if (migration > 0)
    parts.push_back(
        {.from = part.from, .length = migration, .cause = words::kMigration, .process = process_});
}

const std::vector<std::vector<Idle>>& idle_of(Slice& slice) {
  return slice.once(0, 0, [&] {
    std::vector<std::vector<Idle>> all;
    std::map<int64_t, GapJudge> judges;
    for (const Gpu& gpu : gpus_of(slice)) {
      std::vector<Idle>& parts = all.emplace_back();
      parts.reserve(gpu.entries.size());
      for (const Entry& entry : gpu.entries) {
        if (entry.gap == 0) continue;
        if (entry.operation == nullptr) {
          parts.push_back({entry.start - entry.gap, entry.gap, words::kHostLate});
          continue;
        }
        judges.try_emplace(entry.process, slice, entry.process)
            .first->second.explain(*entry.operation->work, entry.gap, parts);
      }
    }
    return all;
  });
}

std::vector<IdleSample> samples_in(Slice& slice, const std::vector<Idle>& parts) {
  std::vector<IdleSample> found;
  if (parts.empty()) return found;
  for (const int64_t process : slice.processes()) {
    const Slice::Rows<CpuSample> samples =
        slice.touching<CpuSample>(process, Spans({parts.front().from, slice.own().to}));
    if (samples.empty()) continue;
    for (const Idle& part : parts) {
      if (part.process != process || part.launch == nullptr || part.launch->thread == kNone ||
          (part.cause != words::kHostLate && part.cause != words::kSync))
        continue;
      for (auto sample = std::ranges::lower_bound(samples, part.from, {}, &Timed::start);
           sample != samples.end() && (*sample)->start < part.from + part.length; ++sample) {
        if ((*sample)->thread == part.launch->thread) found.push_back({&part, *sample});
      }
    }
  }
  return found;
}

}  // namespace kernwire::engine::derive
