// What the rules of advice need to know of idle time. They leave out start-up, and the time in
// which the GPU may have run work that is missing.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/gaps.h"
#include "server/engine/derive/stacks.h"
#include "server/engine/derive/words.h"

namespace kernwire::engine::derive {
namespace {

constexpr size_t kCellsOfASlice = 16;
// As in analysis/advice/launch_bound.sql.
constexpr int64_t kFewestLaunches = 10;

// Of the launch that ended the gap.
int64_t stack_after(const Idle& part) {
  return part.launch != nullptr ? stack_of(*part.launch) : kNone;
}

// Short gaps before late launches. A long gap or a sync ends a stretch, since one graph can hold
// neither. A slice's first and last may go on in its neighbours, so SQL judges those.
class LaunchStretches {
 public:
  LaunchStretches(Summary& summary, const Gpu& gpu, int64_t slice)
      : whole_(summary["launch_stretches"]),
        parts_(summary["launch_stretch_parts"]),
        stacks_(summary["late_launches"]),
        gpu_(gpu),
        slice_(slice) {}

  void add(const Idle& part) {
    if (part.length >= kMillisecond || part.cause == words::kSync) {
      if (!std::exchange(has_begun_, true)) {
        add_part(false);
      } else if (launches_ >= kFewestLaunches) {
        whole_.add({gpu_.process, gpu_.device}, {1, launches_, idle_, idle_, start_});
      }
      launches_ = idle_ = 0;
      start_ = kNone;
    } else if (part.cause == words::kHostLate && !part.is_in_graph && part.process != kNone) {
      ++launches_;
      idle_ += part.length + part.latency;
      start_ = least_of(start_, part.from);
      if (const int64_t stack = stack_after(part); stack != kNone)
        stacks_.add({part.process, stack}, {part.length + part.latency});
    }
  }
  void finish() { add_part(has_begun_); }

 private:
  void add_part(bool begins) {
    parts_.add({gpu_.process, gpu_.device, slice_, begins}, {launches_, idle_, start_});
  }

  Tally &whole_, &parts_, &stacks_;
  const Gpu& gpu_;
  const int64_t slice_;
  bool has_begun_ = false;
  int64_t launches_ = 0, idle_ = 0, start_ = kNone;
};

// The most that the GPU could gain if the host never blocked. Of a long gap in the host's own code
// that is only the wait just before it, and a slow data loader has a fix of its own.
int64_t gain_of(const Idle& part) {
  if (part.is_loading) return 0;
  if (part.length < kMillisecond || part.call != nullptr) return part.length + part.latency;
  return std::min(part.length, or_zero(part.blocked));
}

void weigh_gaps(Slice& slice, const Gpu& gpu, const std::vector<Idle>& parts, Summary& summary) {
  Tally &gains = summary["host_gains"], &long_gaps = summary["long_gaps"],
        &cells = summary["idle_cells"];
  const Stretches start_up = slice.given("start_ups", gpu.process, gpu.device);
  const Stretches pauses = slice.given("pauses", gpu.process, gpu.device);
  // These move as a session grows, so no summary that is kept may depend on them.
  std::optional<Stretches> judged;
  if (slice.session().is_exact) judged = slice.given("judged_parts", gpu.process, gpu.device);
  LaunchStretches stretches(summary, gpu, slice.own().from);
  // A cell's gaps are taken to be evenly spread over it, so one that is long beside it has its own.
  const int64_t span = gpu.entries.back().start - gpu.entries.front().start;
  int64_t cell = kNone, cell_key = kNone, last_end = kNone;
  for (Idle part : parts) {
    const int64_t end = part.from + part.length;
    part.from = std::max(part.from, start_up.value_at(part.from));
    part.length = end - part.from;
    if (part.length <= 0 || part.lacks_work) continue;
    stretches.add(part);
    const bool is_long = part.length >= kMillisecond;
    if (part.process != kNone && (part.cause == words::kHostLate || part.cause == words::kSync))
      gains.add({part.process, gpu.device}, {gain_of(part)});
    if (part.cause == words::kProfiler || part.cause == words::kMigration) continue;
    if (is_long) {
      long_gaps.add(
          {part.process != kNone ? part.process : gpu.process, gpu.device, part.cause,
           part.call != nullptr ? part.call->key : kNone,
           part.call != nullptr && part.call->call.allocates, part.range, stack_after(part)},
          {1, part.length, part.is_loading ? part.length : 0, part.length, part.from});
    }
    if (part.cause == words::kQueued) continue;
    const Stretch* around = judged ? judged->at(part.from) : nullptr;
    const int64_t own_cell =
        around != nullptr ? around->from : slice.cell_of(part.from, kCellsOfASlice);
    const bool is_alone = judged ? around == nullptr || end > around->to
                                 : part.length > span / static_cast<int64_t>(kCellsOfASlice);
    if (own_cell != cell || is_alone || !pauses.during({last_end, part.from}).empty())
      cell_key = part.from;
    cell = is_alone ? kNone : own_cell;
    last_end = end;
    cells.add({gpu.process, gpu.device, cell_key}, {end, part.length, is_long ? 0 : part.length});
  }
  stretches.finish();
}

void sample_long_gaps(Slice& slice, const Gpu& gpu, const std::vector<Idle>& parts,
                      Tally& samples) {
  const Stretches start_up = slice.given("start_ups", gpu.process, gpu.device);
  for (const auto& [part, sample] : samples_in(slice, parts)) {
    const int64_t from = std::max(part->from, start_up.value_at(part->from));
    if (sample->start < from || part->from + part->length - from < kMillisecond) continue;
    samples.add({part->process, part->call != nullptr ? part->call->key : kNone,
                 part->call != nullptr && part->call->call.allocates, sample->stack},
                {1});
  }
}

void sum_start_up(Slice& slice, const Gpu& gpu, Tally& sums) {
  const Stretches start_up = slice.given("start_ups", gpu.process, gpu.device);
  for (const Entry& entry : gpu.entries) {
    const int64_t first_step = start_up.value_at(entry.start - entry.gap);
    if (first_step == kNone) continue;
    const auto early = [&](int64_t time) { return entry.start < first_step ? time : 0; };
    const bool computes = entry.operation != nullptr && entry.operation->kind == WorkKind::kCompute;
    sums.add({gpu.process, gpu.device},
             {entry.gap - std::max<int64_t>(0, entry.start - first_step), early(entry.busy),
              early(entry.kernels), early(computes ? entry.of_kind : 0),
              early(computes ? 0 : entry.of_kind)});
  }
}

const Deriver::Registration kGapEvidence({
    .name = "gap_evidence",
    .layouts =
        {{"host_gains", "process, device", "sum idle_ns"},
         {"long_gaps",
          "process, device, cause text, host_call text, is_allocating flag, host_range text, stack",
          "sum number, sum idle_ns, sum loading_ns, max longest_ns, with start_ns"},
         {"long_gap_samples", "process, host_call text, is_allocating flag, stack", "sum samples"},
         {"late_launches", "process, stack", "sum idle_ns"},
         {"idle_cells", "process, device, start_ns", "max end_ns, sum idle_ns, sum short_ns"},
         {"launch_stretches", "process, device",
          "sum stretches, sum launches, sum idle_ns, max most_idle_ns, with start_ns"},
         {"launch_stretch_parts", "process, device, slice, begins flag",
          "sum launches, sum idle_ns, min start_ns"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          const std::vector<Gpu>& gpus = gpus_of(slice);
          const auto& idle = idle_of(slice);
          for (size_t i = 0; i < gpus.size(); ++i) {
            if (gpus[i].entries.empty()) continue;
            weigh_gaps(slice, gpus[i], idle[i], summary);
            sample_long_gaps(slice, gpus[i], idle[i], summary["long_gap_samples"]);
          }
        },
});

const Deriver::Registration kStartUpSums({
    .name = "start_up_sums",
    .layouts = {{"start_up_sums", "process, device",
                 "sum idle_ns, sum busy_ns, sum kernels_ns, sum compute_ns, sum communication_ns"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const Gpu& gpu : gpus_of(slice)) sum_start_up(slice, gpu, summary["start_up_sums"]);
        },
});

}  // namespace
}  // namespace kernwire::engine::derive
