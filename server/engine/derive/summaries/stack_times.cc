// GPU work by the stack that launched it. SQL looks up what the stacks' numbers stand for.
#include "server/engine/derive/deriver.h"
#include "server/engine/derive/operations.h"
#include "server/engine/derive/stacks.h"

namespace kernwire::engine::derive {
namespace {

void time_stacks(Slice& slice, int64_t process, Tally& times) {
  const Launches& launches = launches_of(slice, process);
  const bool has_stacks =
      std::ranges::any_of(launches.calls(), [](const Call* call) { return call->stack >= 0; });
  int64_t unknown = 0, unknown_ns = kNone;
  for_each_chosen(slice, process, [&](const Operation& work) {
    if (work.is_repeat) return;
    if (const int64_t stack = has_stacks ? stack_of(*work.work, launches) : kNone; stack != kNone) {
      times.add({process, stack, work->is_kernel() ? work->shape->name : kNone}, {1, work.counted});
      return;
    }
    ++unknown;
    unknown_ns = sum_of(unknown_ns, work.counted);
  });
  if (unknown > 0) times.add({process, kNone, kNone}, {unknown, unknown_ns});
}

const Deriver::Registration kStackTimes({
    .name = "stack_times",
    .layouts = {{"stack_times", "process, stack, kernel text", "sum launches, sum gpu_ns"}},
    .of_slice =
        [](Slice& slice, Summary& summary) {
          for (const int64_t process : slice.processes())
            time_stacks(slice, process, summary["stack_times"]);
        },
});

}  // namespace
}  // namespace kernwire::engine::derive
