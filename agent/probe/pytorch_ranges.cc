// The entry points of agent/python/_kernwire/probe.py, which says what each does.

#include "agent/probe/link.h"
#include "agent/probe/nvtx_recorder.h"
#include "agent/probe/system.h"

namespace kernwire::probe::nvtx {
namespace {

constexpr Text kDomain = {kPytorchDomain, /*key=*/1};

// Registering sets the steady clock.
int64_t from_monotonic(int64_t time) {
  guarded_lightly(Link::get);
  return time + steady_clock_origin;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void KernwirePytorchPush(const char* name) {
  push(&kDomain, name);
}

void KernwirePytorchPop(int64_t time) {
  pop_at(&kDomain, time == kNow ? kNow : from_monotonic(time));
}

void KernwirePytorchWithdraw() {
  withdraw(&kDomain);
}

void KernwirePytorchAddRange(const char* name, int64_t start, uint32_t thread) {
  add_range(&kDomain, Text::of(name), from_monotonic(start), thread);
}

void KernwirePytorchFail(const char* message) {
  guarded([&] {
    if (Link* link = Link::get()) link->report(Status::kPytorchFailed, 0, message);
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace kernwire::probe::nvtx
