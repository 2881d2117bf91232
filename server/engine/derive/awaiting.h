#pragma once

#include "server/engine/derive/launches.h"

namespace kernwire::engine::derive {

// The correlations of the slice's work that came first on a stream after it was told to wait for
// an event. A source with no records of such waits has only the calls, and then it is the calling
// thread's next launch.
const IntegerSet& awaiting_work_of(Slice& slice, int64_t process);

}  // namespace kernwire::engine::derive
