// Each communication kernel, with its collective's arguments where the trace has them.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/operations.h"

namespace kernwire::engine::derive {
namespace {

void list_collectives(Slice& slice, Summary& summary) {
  static const Collective kNoArguments = {{}, kNone, kNone, kNone, kNone, kNone, kNone};
  Tally& kernels = summary["communication_kernels"];
  for (const int64_t process : slice.processes()) {
    const bool is_sampled = slice.process(process).is_sampled;
    for_each_chosen(slice, process, [&](const Operation& kernel) {
      if (kernel.kind != WorkKind::kCommunication) return;
      const Collective& call = kernel.collective != nullptr ? *kernel.collective : kNoArguments;
      kernels.add({process, kernel->lane->device, kernel->lane->stream, kernel->correlation,
                   kernel->start, is_sampled,
                   kernel.counted == kNone ? 0 : kernel->duration - kernel.counted, kernel.counted,
                   kernel->is_unfinished, kernel->shape->name,
                   call.operation != kNone ? call.operation : kernel->shape->short_name,
                   call.group_name, call.group_ranks, call.sequence, call.bytes});
    });
  }
}

const Deriver::Registration kCommunicationKernels({
    .name = "communication_kernels",
    .layouts = {{"communication_kernels",
                 "process, device, stream, correlation, start_ns, is_sampled flag, overlapped_ns, "
                 "counted_ns,"
                 "unfinished flag, name text, operation text, group_name text, group_ranks text, "
                 "sequence, bytes",
                 "", "", Layout::kListed}},
    .of_slice = list_collectives,
    .follows_filter = false,
    .shrinks = false,
});

}  // namespace
}  // namespace kernwire::engine::derive
