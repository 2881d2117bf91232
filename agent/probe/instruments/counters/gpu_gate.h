#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "agent/probe/poll.h"

namespace kernwire::probe {

// Keeps other threads' calls off a GPU while a launch is measured. Unlike a shared mutex, it admits
// no new call once it is closing, and it can tell waiting for another measurement from waiting for
// a call.
class GpuGate {
 public:
  // Closes the gate, first waiting for whoever has it closed now. False if that took too long.
  bool close(int64_t patience_ns) {
    // By the system's clock, since waiting by the steady one needs glibc 2.30.
    return turn_.try_lock_until(std::chrono::system_clock::now() +
                                std::chrono::nanoseconds(patience_ns));
  }
  void open() { turn_.unlock(); }

  // Reopens a closed gate, and counts the caller's own call as inside.
  void pass() {
    ++calls_;
    open();
  }
  void leave() { --calls_; }

  // Call it while the gate is closed. False if a call is still inside after `patience_ns`.
  bool wait_until_empty(int64_t patience_ns) const {
    return poll_until([this] { return calls_ == 0; }, patience_ns);
  }

 private:
  std::timed_mutex turn_;
  std::atomic<int> calls_ = 0;
};

}  // namespace kernwire::probe
