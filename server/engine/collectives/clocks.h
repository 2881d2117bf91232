#pragma once

#include "server/engine/collectives/call.h"

namespace kernwire::engine::collectives {

// What is known of the members' clocks. A collective that ends everywhere at once shows how far
// apart its members' clocks are.
class Clocks {
 public:
  Clocks(const std::vector<Member>& members, const Meetings& ended_together);

  const Offsets& offsets() const { return offsets_; }
  // Whether their times, less their offsets, are known to be on one clock.
  bool are_common(size_t a, size_t b) const { return families_[a] == families_[b]; }

 private:
  // `ahead` is how far b's clock is ahead of a's.
  void join(size_t a, size_t b, int64_t ahead);

  Offsets offsets_;
  std::vector<size_t> families_;
};

}  // namespace kernwire::engine::collectives
