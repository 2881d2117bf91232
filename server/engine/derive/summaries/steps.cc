// What happened in each step, and what tells which ranges are steps.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/summaries/step_finder.h"

namespace kernwire::engine::derive {
namespace {

// Of a large session's launches, one in this many tells as much.
constexpr uint64_t kLaunchesForEachSample = 256;

template <typename Row>
void sample(Context& context, Piece& piece, Tally& samples) {
  const uint64_t stride = context.session().is_exact ? 1 : kLaunchesForEachSample;
  for (const auto& [process, wanted] : context.given_values("doubtful_markers", kNone)) {
    // A process with no calls has only its kernels to go by.
    if ((wanted == 1) != std::is_same_v<Row, Call> ||
        context.session().processes.at(process).source != piece.files().source) {
      continue;
    }
    const auto& table = piece.rows<Row>(context.database());
    const auto rows = table.find(process);
    if (rows == table.end()) continue;
    for (const Row& row : rows->second) {
      if (row.start == kNone || mix(0, row.start) % stride != 0) continue;
      if constexpr (std::is_same_v<Row, Call>) {
        if (row.name->call.mentions_launch) samples.add({process, row.start});
      } else {
        if (row.is_kernel()) samples.add({process, row.start});
      }
    }
  }
}

void find_extents(Slice& slice, Summary& summary) {
  Tally& extents = summary["step_extents"];
  for (const int64_t process : slice.processes()) {
    if (slice.given_value("step_rules", process, 0) != 0) continue;
    const StepFinder finder(slice, process, "step_marks");
    for (const Work* work : work_of(slice, process)) {
      const int64_t step = slice.owns(*work) ? finder.step_of(*work) : kNone;
      if (step != kNone) extents.add({process, step}, {work->start, work->end()});
    }
  }
}

void sum_steps(Slice& slice, Summary& summary) {
  Tally& sums = summary["step_sums"];
  for (const int64_t process : slice.processes()) {
    const StepFinder finder(slice, process, "step_marks");
    for_each_chosen(slice, process, [&](const Operation& work) {
      const int64_t step = finder.step_of(*work.work);
      if (step != kNone) sums.add({process, step}, {work->is_kernel(), work.counted});
    });
  }
}

// PyTorch misses frees of host memory on other threads, so pageable memory is left out.
void sum_allocations(Context& context, Piece& piece, Summary& summary) {
  const std::string rows = piece.files().rows_of("allocations");
  if (rows.empty()) return;
  Tally& changes = summary["step_allocations"];
  std::map<int64_t, Stretches> steps;
  IntegerMap<const Name*> names;
  const auto name_of = [&](int64_t id) -> const Name& {
    const Name*& name = names[id];
    return *(name = name != nullptr ? name : &piece.name(context.database(), id));
  };
  name_of(kNone);  // this reads the names, which can't be done in the middle of another query
  for_each_row<6>(context.database(),
                  "SELECT process, device, memory_kind, time_ns, operation, bytes FROM " + rows,
                  [&](int64_t process, int64_t device, int64_t kind, int64_t time,
                      int64_t operation, int64_t bytes) {
                    if (!steps.contains(process))
                      steps.emplace(process, context.given("step_ends", process));
                    const int64_t step = steps.at(process).value_at(time);
                    if (step == kNone || kind == kNone || name_of(kind).text == "pageable") return;
                    const int64_t sign = name_of(operation).text == "free" ? -1 : 1;
                    changes.add({process, device, name_of(kind).key, step},
                                {bytes == kNone ? kNone : sign * bytes, sign, or_zero(bytes) == 0});
                  });
}

const Deriver::Registration kLaunchSamples({
    .name = "launch_samples",
    .layouts = {{"launch_samples", "process, start_ns", "", "", Layout::kListed}},
    .of_piece =
        [](Context& context, Piece& piece, Summary& summary) {
          sample<Call>(context, piece, summary["launch_samples"]);
          sample<Work>(context, piece, summary["launch_samples"]);
        },
    .depends_on_size = true,
});

const Deriver::Registration kStepExtents({
    .name = "step_extents",
    .layouts = {{"step_extents", "process, start_ns", "min first_ns, max last_ns"}},
    .of_slice = find_extents,
    .follows_filter = false,
});

const Deriver::Registration kStepSums({
    .name = "step_sums",
    .layouts = {{"step_sums", "process, start_ns", "sum launched, sum gpu_ns"}},
    .of_slice = sum_steps,
});

const Deriver::Registration kStepAllocations({
    .name = "step_allocations",
    .layouts = {{"step_allocations", "process, device, memory_kind text, end_ns",
                 "sum seen_bytes, sum seen_blocks, max lacks_sizes flag"}},
    .of_piece = sum_allocations,
});

}  // namespace
}  // namespace kernwire::engine::derive
