// What `diff` compares: the time of each kernel, kind of copy and range, by step and by cell of
// time. A range is measured twice: by its own length, and by the GPU work that its thread launched
// in it.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/host_ranges.h"
#include "server/engine/derive/summaries/step_finder.h"
#include "server/engine/derive/words.h"

namespace kernwire::engine::derive {
namespace {

constexpr size_t kCellsOfASlice = 4;
constexpr size_t kMostRareCalls = 20;
const int64_t kRange = words::word("range");

struct Measured {
  int64_t kind, name, size, start, step, calls, ns, gpu_ns;
};

// Sums the calls of one name and size that are near in time. The noise of a rare one can be told
// only from its single calls, so those stay apart.
class Cells {
 public:
  Cells(Slice& slice, Summary& summary)
      : slice_(slice), names_(summary["compared_names"]), cells_(summary["compared_cells"]) {}

  // Returns the id of its kind and name.
  int64_t add(int64_t process, const Measured& each) {
    const auto id = static_cast<int64_t>(mix(mix(1, each.kind), each.name) >> 1);
    Seen& seen = seen_[id];
    if (++seen.count == 1) names_.add({kNone, id, each.kind, each.name});
    if (slice_.session().is_exact) {
      add_alone(id, process, each);
    } else if (seen.count <= kMostRareCalls) {
      seen.held.emplace_back(process, each);
    } else {
      for (const auto& [its_process, held] : std::exchange(seen.held, {})) add_to_cell(id, held);
      add_to_cell(id, each);
    }
    return id;
  }

  void finish() {
    for (const auto& [id, seen] : seen_) {
      for (const auto& [process, held] : seen.held) add_alone(id, process, held);
    }
  }

 private:
  struct Seen {
    size_t count = 0;
    std::vector<std::pair<int64_t, Measured>> held;
  };

  int64_t size_of(const Measured& each) const {
    return slice_.session().is_exact || each.size < 0 ? each.size : bin_of(each.size);
  }
  void add_alone(int64_t id, int64_t process, const Measured& each) {
    cells_.add({kNone, id, size_of(each), each.start, process}, {each.calls, each.ns, each.gpu_ns});
  }
  // A range from before the slice only adds GPU time, and that to the first cell.
  void add_to_cell(int64_t id, const Measured& each) {
    const int64_t start = std::max(each.start, slice_.own().from);
    cells_.add({kNone, id, size_of(each), slice_.cell_of(start, kCellsOfASlice), kNone},
               {each.calls, each.ns, each.gpu_ns});
  }

  Slice& slice_;
  Tally &names_, &cells_;
  IntegerMap<Seen> seen_;
};

class Comparison {
 public:
  Comparison(Slice& slice, int64_t process, Cells& cells, Tally& steps)
      : slice_(slice),
        process_(process),
        has_kernels_(slice.process(process).has_kernels),
        finder_(slice, process, "steps"),
        cells_(cells),
        steps_(steps) {}

  void add_work() {
    for_each_chosen(slice_, process_, [this](const Operation& work) {
      if (work.counted == kNone || work.is_repeat) return;
      const int64_t size = work->is_kernel() ? work->shape->blocks : work->bytes;
      add({work->is_kernel() ? words::of(work.kind) : words::kCopy, work->shape->name, size,
           slice_.process(process_).is_sampled ? kNone : work->start, finder_.step_of(*work.work),
           1, work.counted, kNone});
    });
  }

  void add_ranges() {
    // The start of each launch, and the time of the work before it.
    IntegerMap<std::vector<std::pair<int64_t, int64_t>>> threads;
    IntegerMap<int64_t> totals;
    for (const Launched& launch : launched_by(slice_, process_)) {
      int64_t& total = totals[launch.thread];
      threads[launch.thread].emplace_back(launch.start,
                                          std::exchange(total, sum_of(total, launch.gpu_ns)));
    }
    const Labels labels(slice_, "compared_patterns");
    for (const Range* range : ranges_of(slice_, process_)) {
      if (range->duration == kNone || range->kind->is_python) continue;
      int64_t gpu_ns = 0;
      if (const auto thread = threads.find(range->thread);
          thread != threads.end() && range->thread != kNone) {
        const auto before = [&](int64_t time) {
          const auto next = std::ranges::lower_bound(thread->second, std::pair(time, kNone));
          return next == thread->second.end() ? totals[range->thread] : next->second;
        };
        gpu_ns = before(range->end()) - before(range->start);
      }
      const bool is_own = slice_.owns(*range);
      if (!is_own && gpu_ns == 0) continue;
      add({kRange, labels.of(*range->name), kNone, range->start,
           finder_.steps().value_at(range->start), is_own, is_own ? range->duration : 0, gpu_ns});
    }
  }

 private:
  void add(const Measured& each) {
    const int64_t id = cells_.add(process_, each);
    if (each.step != kNone)
      steps_.add({kNone, id, each.step, has_kernels_}, {each.calls, each.ns, each.gpu_ns});
  }

  Slice& slice_;
  const int64_t process_;
  const bool has_kernels_;
  const StepFinder finder_;
  Cells& cells_;
  Tally& steps_;
};

const Deriver::Registration kComparison({
    .name = "comparison",
    .layouts = {{"compared_names", "process, id, kind text, name text", "", "", Layout::kBySession},
                {"compared_cells", "process, id, size, start_ns, of_process",
                 "sum calls, sum ns, sum gpu_ns", "", Layout::kBySession},
                {"compared_steps", "process, id, step, has_kernels flag",
                 "sum calls, sum ns, sum gpu_ns", "", Layout::kBySession}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          Cells cells(slice, summary);
          for (const int64_t process : slice.processes()) {
            Comparison comparison(slice, process, cells, summary["compared_steps"]);
            comparison.add_work();
            comparison.add_ranges();
          }
          cells.finish();
        },
    .follows_filter = false,
    .shrinks = false,
});

}  // namespace
}  // namespace kernwire::engine::derive
