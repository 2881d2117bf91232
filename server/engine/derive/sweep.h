// Each GPU's work in order of start, with the idle time before it and what it adds to each union.
#pragma once

#include "server/engine/derive/operations.h"

namespace kernwire::engine::derive {

// A pause takes part as if it were work, so that it is in no gap.
struct Entry {
  const Operation* operation;  // null for a pause
  int64_t process;
  int64_t start, end;
  int64_t gap = 0;
  int64_t busy = 0, kernels = 0;
  int64_t of_kind = 0;  // to the union of computation, or of communication
};

// One rank's view of a GPU.
struct Gpu {
  int64_t process;  // one of the rank's that uses it
  int64_t device;
  std::vector<Entry> entries;  // those that the filter chose and the slice owns
  int64_t busy_until = kNone;  // with the chosen work from before the slice
};

const std::vector<Gpu>& gpus_of(Slice& slice);

}  // namespace kernwire::engine::derive
