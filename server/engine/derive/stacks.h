// Which stack a launch, a call or a piece of GPU work has. Each function gives kNone if none was
// recorded.
#pragma once

#include "server/engine/derive/launches.h"

namespace kernwire::engine::derive {

// The runtime's call may have the stack, or the driver's call inside it.
inline int64_t stack_of(const Launch& launch) {
  for (const Call* call : {launch.longest, launch.first, launch.last}) {
    if (call != nullptr && call->stack >= 0) return call->stack;
  }
  return kNone;
}

inline int64_t stack_of(const Work& work, const Launches& launches) {
  const Launch* launch = launches.find(work.correlation);
  return launch != nullptr ? stack_of(*launch) : kNone;
}

inline int64_t stack_of(const Call& call, const Launches& launches) {
  if (call.stack >= 0) return call.stack;
  const Launch* launch = launches.find(call.correlation);
  return launch != nullptr ? stack_of(*launch) : kNone;
}

}  // namespace kernwire::engine::derive
