// The calls that held a thread up.
#pragma once

#include "server/engine/derive/launches.h"

namespace kernwire::engine::derive {

// A call in which the host waited for the GPU. A copy or memset counts where it was seen to: its
// call returned no earlier than the work began.
struct Wait {
  int64_t start, end;
  const Call* call;
  int64_t thread;
  int64_t rule;  // of the advice that covers it, or kNone
  int64_t bytes = kNone, work_ns = kNone;
  bool is_pageable = false;
};

// The rule under which this work made its launch wait, or kNone.
int64_t blocking_rule(const Launch& launch, const Work& work, bool is_sampled);

// Tells a call from the driver's call inside it, which is the same wait or allocation.
class Nesting {
 public:
  // Calls must come in order.
  bool is_outermost(const Call& call) {
    int64_t& reach = reaches_.try_emplace(call.thread, kNone).first->second;
    return call.start >= std::exchange(reach, std::max(reach, call.end()));
  }

 private:
  IntegerMap<int64_t> reaches_;
};

class HostCalls {
 public:
  HostCalls(const Slice::Rows<Call>& calls, const Launches& launches, bool is_sampled);

  // In order.
  const std::vector<Wait>& waits() const { return waits_; }
  // Of the waits that had begun by then, the one that ends last. So a short wait on one thread
  // hides no long one on another.
  const Wait* wait_by(int64_t time) const;
  // The innermost long call that the thread was in, if it spent half of this time there.
  const Call* call_during(int64_t thread, Interval time) const;

 private:
  void add_transfer(const Launch& launch, const Launches& launches, bool is_sampled);

  struct LongCall {
    const Call* call;
    int64_t reach;  // the last end so far
  };

  std::vector<Wait> waits_;
  std::vector<Wait> outer_waits_;
  IntegerMap<std::vector<LongCall>> long_calls_;  // by thread
};

// Knows about the slice's own time.
const HostCalls& host_calls_of(Slice& slice, int64_t process);
// Knows about this time alone.
const HostCalls& host_calls_during(Slice& slice, int64_t process, Interval time);

}  // namespace kernwire::engine::derive
