#pragma once

#include <atomic>
#include <vector>

#include "agent/probe/layout.h"

namespace kernwire::probe {

// A stack for each of the latest numbers in a rising series, such as correlations. Thread-safe, and
// takes no lock.
class RecentStacks {
 public:
  // `size` is a power of two.
  explicit RecentStacks(size_t size) : slots_(size) {}

  void put(uint32_t number, StackId stack) {
    slots_[number & (slots_.size() - 1)].store(uint64_t{number} << 32 | stack,
                                               std::memory_order_release);
  }

  // kNoStack if it had none, or a later number has taken its place.
  StackId find(uint32_t number) const {
    const uint64_t slot = slots_[number & (slots_.size() - 1)].load(std::memory_order_acquire);
    return slot >> 32 == number ? static_cast<StackId>(slot) : kNoStack;
  }

 private:
  std::vector<std::atomic<uint64_t>> slots_;
};

}  // namespace kernwire::probe
