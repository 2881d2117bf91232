// What the rules of advice need to know of the GPU's work after start-up.
#include "server/engine/derive/host_calls.h"
#include "server/engine/derive/stacks.h"
#include "server/engine/derive/summaries/shapes.h"
#include "server/engine/derive/sweep.h"

namespace kernwire::engine::derive {
namespace {

// As in analysis/advice/tiny_kernels.sql.
constexpr size_t kFewestInARun = 5;
// Over half the SMs of any GPU.
constexpr int64_t kMostBlocksOfASmallGrid = 1024;

// Kernels under 5 µs that follow each other on one stream. A slice's first and last run may go on
// in its neighbours, so SQL judges those.
class TinyRuns {
 public:
  TinyRuns(Summary& summary, const Entry& first, int64_t slice)
      : whole_(summary["tiny_runs"]),
        parts_(summary["tiny_run_parts"]),
        process_(first.process),
        lane_(*(*first.operation)->lane),
        slice_(slice) {}

  void add(const Entry& entry) {
    const bool is_tiny =
        entry.operation->kind == WorkKind::kCompute && entry.end - entry.start < 5 * kMicrosecond;
    if (!is_tiny || entry.gap >= 100 * kMicrosecond) {
      if (!std::exchange(has_begun_, true)) {
        add_part(false);
      } else if (run_.size() >= kFewestInARun) {
        add_whole();
      }
      run_.clear();
    }
    if (is_tiny) run_.push_back(&entry);
  }
  void finish() { add_part(has_begun_); }

 private:
  void add_part(bool begins) {
    const auto add = [&](int64_t name, const int64_t(&measures)[6]) {
      parts_.add({process_, lane_.device, lane_.stream, slice_, begins, name}, measures);
    };
    if (run_.empty()) add(kNone, {0, kNone, kNone, kNone, kNone, kNone});
    for (const Entry* entry : run_) {
      add((*entry->operation)->shape->name, {1, entry->operation->counted, entry->busy + entry->gap,
                                             entry->end - entry->start, entry->start, entry->gap});
    }
  }

  // Fused, a run would still take as long as its longest kernel, and would have no gaps inside.
  void add_whole() {
    int64_t work = 0, time = -run_.front()->gap, longest = 0;
    for (const Entry* entry : run_) {
      work += entry->operation->counted;
      time += entry->busy + entry->gap;
      longest = std::max(longest, entry->end - entry->start);
    }
    const int64_t saving = std::max<int64_t>(0, time - longest);
    const bool is_best = saving > std::exchange(best_saving_, std::max(best_saving_, saving));
    whole_.add({process_, lane_.device},
               {1, std::ssize(run_), std::ssize(run_), work, saving, saving, run_.front()->start,
                is_best ? commonest_name() : kNone});
  }

  int64_t commonest_name() const {
    IntegerMap<int64_t> counts;
    const auto name_of = [](const Entry* entry) { return (*entry->operation)->shape->name; };
    for (const Entry* entry : run_) ++counts[name_of(entry)];
    return name_of(*std::ranges::max_element(
        run_, {}, [&](const Entry* entry) { return counts[name_of(entry)]; }));
  }

  Tally &whole_, &parts_;
  const int64_t process_;
  const Lane lane_;
  const int64_t slice_;
  bool has_begun_ = false;
  int64_t best_saving_ = -1;
  std::vector<const Entry*> run_;
};

// A kernel is alone until the next begins. For a slice's last, SQL finds the next in
// `first_kernels`.
void add_small_grid(Tally& grids, const Gpu& gpu, const Entry& entry, int64_t next_start) {
  const Operation& kernel = *entry.operation;
  const int64_t blocks = kernel->shape->blocks;
  if (kernel.kind != WorkKind::kCompute || kernel->duration < 20 * kMicrosecond || blocks < 1 ||
      blocks > kMostBlocksOfASmallGrid)
    return;
  const bool is_last = next_start == kNone;
  grids.add({gpu.process, gpu.device, kernel->shape->name, blocks, is_last ? entry.start : kNone},
            {1, kernel.counted,
             is_last ? entry.kernels : std::min(entry.kernels, next_start - entry.start),
             kernel->duration, entry.start});
}

// Blocking copies have rules of their own.
void add_exposed_copy(Slice& slice, Tally& copies, const Gpu& gpu, const Entry& entry) {
  const Operation& copy = *entry.operation;
  if (!copy->shape->is_upload && !copy->shape->is_download) return;
  const Launches& launches = launches_of(slice, entry.process);
  if (const Launch* launch = launches.call_of(*copy.work)) {
    const auto blocks = [launch](const Work* work) {
      return blocking_rule(*launch, *work, false) != kNone;
    };
    if (launch->longest->name->call.mentions_memory &&
        std::ranges::any_of(launches.work_of(*launch), blocks))
      return;
  }
  copies.add({entry.process, gpu.device, stack_of(*copy.work, launches)},
             {!copy.is_repeat, copy.is_repeat ? kNone : copy->bytes, entry.busy, copy->duration,
              entry.start});
}

void weigh_work(Slice& slice, const Gpu& gpu, Summary& summary) {
  Tally &grids = summary["small_grids"], &copies = summary["exposed_copies"];
  const Stretches start_up = slice.given("start_ups", gpu.process, gpu.device);
  std::map<std::pair<int64_t, int64_t>, TinyRuns> runs;  // by process and stream
  const Entry* last_kernel = nullptr;
  for (const Entry& entry : gpu.entries) {
    if (entry.operation == nullptr || start_up.at(entry.start) != nullptr) continue;
    runs.try_emplace({entry.process, (*entry.operation)->lane->stream}, summary, entry,
                     slice.own().from)
        .first->second.add(entry);
    if (!(*entry.operation)->is_kernel()) {
      add_exposed_copy(slice, copies, gpu, entry);
    } else if (const Entry* before = std::exchange(last_kernel, &entry)) {
      add_small_grid(grids, gpu, *before, entry.start);
    } else {
      summary["first_kernels"].add({gpu.process, gpu.device, entry.start});
    }
  }
  if (last_kernel != nullptr) add_small_grid(grids, gpu, *last_kernel, kNone);
  for (auto& [stream, run] : runs) run.finish();
}

// A kernel with no start time is kept.
void count_steady_shapes(Slice& slice, int64_t process, Tally& shapes) {
  std::map<int64_t, Stretches> start_ups;
  for (const int64_t device : slice.process(process).devices)
    start_ups.emplace(device, slice.given("start_ups", process, device));
  for_each_chosen(slice, process, [&](const Operation& kernel) {
    if (kernel->is_kernel() && start_ups.at(kernel->lane->device).at(kernel->start) == nullptr)
      add_shape(shapes, process, kernel);
  });
}

const Deriver::Registration kKernelEvidence({
    .name = "kernel_evidence",
    .layouts =
        {{"tiny_runs", "process, device",
          "sum number, sum members, max longest, sum run_ns, sum saving_ns, max most_saving_ns,"
          "with start_ns, with name text"},
         {"tiny_run_parts", "process, device, stream, slice, begins flag, name text",
          "sum members, sum run_ns, sum covered_ns, max max_ns, min start_ns, with first_gap_ns"},
         {"small_grids", "process, device, name text, blocks, last_start_ns",
          "sum launches, sum total_ns, sum alone_ns, max max_ns, with start_ns"},
         {"first_kernels", "process, device, start_ns"},
         {"exposed_copies", "process, device, stack",
          "sum number, sum bytes, sum exposed_ns, max max_ns, with start_ns"},
         shapes_layout("steady_shapes")},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const Gpu& gpu : gpus_of(slice)) weigh_work(slice, gpu, summary);
          for (const int64_t process : slice.processes())
            count_steady_shapes(slice, process, summary["steady_shapes"]);
        },
});

}  // namespace
}  // namespace kernwire::engine::derive
