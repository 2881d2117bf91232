// GPU work as the reports count it.
#pragma once

#include "server/engine/derive/launches.h"

namespace kernwire::engine::derive {

struct Operation {
  const Work* operator->() const { return work; }

  const Work* work;
  // What it adds to a sum: its duration, less what overlaps earlier kernels of its stream. Of a
  // copy that was reported twice, the first record has all of the time, and the other is a repeat.
  int64_t counted;
  const Collective* collective;
  WorkKind kind;
  bool is_own;
  bool is_timed;
  bool is_chosen;
  bool is_repeat;
};

// One for each of work_of().
const std::vector<Operation>& operations_of(Slice& slice, int64_t process);

template <typename Take>
void for_each_chosen(Slice& slice, int64_t process, const Take& take) {
  for (const Operation& operation : operations_of(slice, process)) {
    if (operation.is_own && operation.is_chosen) take(operation);
  }
}

// The chosen work that the slice owns, by the call that launched it, in order of those calls.
struct Launched {
  int64_t thread;
  int64_t start;
  int64_t gpu_ns;
  int64_t operations;
};
const std::vector<Launched>& launched_by(Slice& slice, int64_t process);

}  // namespace kernwire::engine::derive
