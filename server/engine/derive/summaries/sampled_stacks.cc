// CPU samples by stack and state, and how many of them fell while the GPU was idle.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/inside.h"
#include "server/engine/derive/launches.h"

namespace kernwire::engine::derive {
namespace {

// When the GPUs that a process works for had nothing to do. Those are the GPUs of its rank in its
// source, so that a loader's workers count too. For a process with no rank, they are all of the
// source's. Like idle time, it lies between the first work and the last.
class GpuActivity {
 public:
  GpuActivity(Slice& slice, const Process& sampled) {
    std::vector<Interval> busy;
    for (const auto& [id, process] : slice.unit().processes) {
      if (process->source != sampled.source || process->is_sampled ||
          (sampled.rank != kNone && process->rank != sampled.rank))
        continue;
      for (const Holding& holding : process->holdings)
        starts_.add(holding.bounds[kTableOf<Work>].starts);
      for (const Work* work : work_of(slice, id)) {
        if (work->end() > work->start) busy.push_back({work->start, work->end() - 1});
      }
    }
    busy_ = joined(std::move(busy));
    // Work that comes later may turn out to be the first or the last.
    Interval& seen = slice.footprint().times[kTableOf<Work>];
    if (starts_.from >= slice.own().from) seen.add(-kForever);
    if (starts_.to <= slice.own().to) seen.add(kForever);
  }

  bool is_idle(int64_t time) const {
    return starts_.from <= time && time < starts_.to && !meets_any(busy_, {time, time});
  }

 private:
  Interval starts_;
  std::vector<Interval> busy_;
};

void count_samples(Slice& slice, int64_t process, Tally& counts) {
  const Spans own(slice.own());
  const Slice::Rows<CpuSample> samples = slice.touching<CpuSample>(process, own);
  if (samples.empty()) return;
  const Filter& filter = slice.filter();
  const Inside inside(slice, process, own);
  const GpuActivity gpus(slice, slice.process(process));
  for (const CpuSample* sample : samples) {
    if (!slice.owns(*sample) || !filter.window.holds(sample->start)) continue;
    if (filter.ranges.is_given() && sample->start >= inside.end_at(sample->thread, sample->start))
      continue;
    counts.add({process, sample->stack, sample->state},
               {1, gpus.is_idle(sample->start), sample->period});
  }
}

const Deriver::Registration kSampledStacks({
    .name = "sampled_stacks",
    .layouts = {{"sampled_stacks", "process, stack, state text",
                 "sum samples, sum idle_samples, sum cpu_ns"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          // A process that has no samples here yet may get some.
          slice.footprint().times[kTableOf<CpuSample>].add(slice.own());
          for (const int64_t process : slice.processes())
            count_samples(slice, process, summary["sampled_stacks"]);
        },
});

}  // namespace
}  // namespace kernwire::engine::derive
