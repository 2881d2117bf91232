// GPU work by its name, shape or direction.
#include "server/engine/derive/summaries/shapes.h"
#include "server/engine/derive/words.h"

namespace kernwire::engine::derive {
namespace {

void time_kernels(Slice& slice, Summary& summary) {
  Tally& times = summary["kernel_times"];
  for (const int64_t process : slice.processes()) {
    for_each_chosen(slice, process, [&](const Operation& kernel) {
      if (!kernel->is_kernel()) return;
      Histogram* histograms =
          times.add({process, kernel->shape->name},
                    {1, kernel.counted == kNone ? 0 : kernel->duration - kernel.counted,
                     kernel->shape->short_name});
      histograms[0].add(kernel.counted);
      histograms[1].add(kernel->duration);
    });
  }
}

void count_shapes(Slice& slice, Summary& summary) {
  Tally& shapes = summary["kernel_shapes"];
  for (const int64_t process : slice.processes()) {
    for_each_chosen(slice, process, [&](const Operation& kernel) {
      if (kernel->is_kernel()) add_shape(shapes, process, kernel);
    });
  }
}

void time_transfers(Slice& slice, Summary& summary) {
  Tally &times = summary["transfer_times"], &records = summary["transfer_records"];
  static const int64_t kManaged = key_of("managed");
  for (const int64_t process : slice.processes()) {
    for_each_chosen(slice, process, [&](const Operation& work) {
      if (work->is_kernel()) return;
      const Shape& shape = *work->shape;
      const int64_t direction = work.kind == WorkKind::kMemset ? words::kMemset : shape.direction;
      const int64_t bytes = work.is_repeat ? kNone : work->bytes;
      const int64_t duration = work.is_repeat ? kNone : work.counted;
      times
          .add({process, direction, shape.source_kind, shape.destination_kind},
               {!work.is_repeat, work.is_repeat, bytes, duration == kNone ? kNone : bytes,
                bytes == kNone ? kNone : duration})
          ->add(duration);
      // A migration of unified memory is the only copy that is managed at both ends and has no
      // launch.
      const bool is_migration = shape.source_kind == kManaged &&
                                shape.destination_kind == kManaged && work->correlation == kNone;
      Histogram* histograms = records.add({process, direction, is_migration}, {1});
      histograms[0].add(work->duration);
      histograms[1].add(work->bytes);
    });
  }
}

void list_overlaps(Slice& slice, Summary& summary) {
  Tally& overlaps = summary["stream_overlaps"];
  for (const int64_t process : slice.processes()) {
    for_each_chosen(slice, process, [&](const Operation& kernel) {
      if (!kernel->is_kernel() || kernel.counted == kernel->duration) return;
      overlaps.add({process, kernel->lane->stream, kernel->correlation, kernel->graph_node,
                    kernel->start, kernel->duration},
                   {kernel->duration - kernel.counted});
    });
  }
}

const Deriver::Registration kKernelTimes({
    .name = "kernel_times",
    .layouts = {{"kernel_times", "process, name text",
                 "sum count, sum overlapped_ns, min short_name text", "counted, recorded",
                 Layout::kBySession}},
    .of_slice = time_kernels,
});

const Deriver::Registration kKernelShapes({
    .name = "kernel_shapes",
    .layouts = {shapes_layout("kernel_shapes")},
    .of_slice = count_shapes,
});

const Deriver::Registration kTransferTimes({
    .name = "transfer_times",
    .layouts = {{"transfer_times",
                 "process, direction text, source_kind text, destination_kind text",
                 "sum count, sum repeats, sum bytes, sum timed_bytes, sum sized_ns", "counted",
                 Layout::kBySession},
                {"transfer_records", "process, direction text, is_migration flag", "sum count",
                 "recorded, size", Layout::kBySession}},
    .of_slice = time_transfers,
});

const Deriver::Registration kStreamOverlaps({
    .name = "stream_overlaps",
    .layouts = {{"stream_overlaps",
                 "process, stream, correlation, graph_node, start_ns, duration_ns",
                 "max overlapped_ns"}},
    .of_slice = list_overlaps,
    .follows_filter = false,
    .shrinks = false,
});

}  // namespace
}  // namespace kernwire::engine::derive
