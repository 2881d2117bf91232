// A replay saves the memory that a kernel can reach, and restores it before each later pass. That
// undoes what the host, another GPU or another process has written there meanwhile.
#pragma once

#include <atomic>
#include <string_view>

#include "agent/probe/layout.h"

namespace kernwire::probe {

// How a driver call opens memory to other writers.
struct SharingCall {
  std::string_view name_prefix;
  Sharing sharing;
  // Set if the call shares memory only with certain parameters. Ask after the call has succeeded.
  bool (*condition)(const void* parameters) = nullptr;
};

// Null for any other call.
const SharingCall* find_sharing_call(std::string_view name);

// Allows replays until the process first shares memory. Thread-safe.
class ReplayPermit {
 public:
  // The first cause is kept. A replay that has begun goes on, so wait for is_in_use() to be false.
  void withdraw(Sharing cause) {
    Sharing none = Sharing::kNone;
    cause_.compare_exchange_strong(none, cause);
  }
  Sharing cause() const { return cause_; }
  bool is_in_use() const { return replays_ > 0; }

  bool begin_replay() {
    // Counted before the check, so that either we see a withdrawal or the withdrawing thread sees
    // us.
    ++replays_;
    if (cause_ == Sharing::kNone) return true;
    end_replay();
    return false;
  }
  void end_replay() { --replays_; }

 private:
  std::atomic<Sharing> cause_ = Sharing::kNone;
  std::atomic<int> replays_ = 0;
};

}  // namespace kernwire::probe
