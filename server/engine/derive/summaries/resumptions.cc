// Each GPU's first kernel after each break in the recording.
#include "server/engine/derive/deriver.h"

namespace kernwire::engine::derive {
namespace {

void find_resuming_kernels(Context& context, Piece& piece, Summary& summary) {
  Tally& kernels = summary["resuming_kernels"];
  for (const auto& [id, rows] : piece.files().rows) {
    const Process& process = context.session().processes.at(id);
    if (process.is_sampled) continue;
    const auto holding = std::ranges::find(process.holdings, &piece.files(), &Holding::piece);
    const Interval& starts = holding->bounds[kTableOf<Work>].starts;
    const Stretches resumptions = context.given("resumptions", id);
    if (starts.is_empty() || resumptions.during(starts).empty()) continue;
    for (const Work& work : piece.rows<Work>(context.database()).at(id)) {
      const int64_t resumed =
          work.is_kernel() && work.end() != kNone ? resumptions.value_at(work.start) : kNone;
      if (resumed != kNone)
        kernels.add({id, work.lane->device, resumed}, {work.start, work.correlation});
    }
  }
}

const Deriver::Registration kResumingKernels({
    .name = "resuming_kernels",
    .layouts = {{"resuming_kernels", "process, device, resumed_ns",
                 "min start_ns, with correlation"}},
    .of_piece = find_resuming_kernels,
});

}  // namespace
}  // namespace kernwire::engine::derive
