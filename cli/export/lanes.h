#pragma once

#include <cstddef>
#include <cstdint>
#include <queue>
#include <set>
#include <vector>

namespace kernwire::cli {

// Viewers draw a track wrongly if its slices overlap without nesting. This puts a thread's or a
// stream's slices in lane 0 where they fit, and the others in as few more lanes as will hold them.
class Lanes {
 public:
  explicit Lanes(bool may_nest) : may_nest_(may_nest) {}

  // Call it in order of start time. Among slices with the same start, the longest must come first.
  size_t place(int64_t start, int64_t end) {
    while (!open_ends_.empty() && open_ends_.back() <= start) open_ends_.pop_back();
    if (open_ends_.empty() || (may_nest_ && end <= open_ends_.back())) {
      open_ends_.push_back(end);
      return 0;
    }
    for (; !busy_.empty() && busy_.top().first <= start; busy_.pop())
      free_.insert(busy_.top().second);
    const size_t lane = free_.empty() ? busy_.size() + 1 : free_.extract(free_.begin()).value();
    busy_.emplace(end, lane);
    return lane;
  }

 private:
  using EndAndLane = std::pair<int64_t, size_t>;

  bool may_nest_;
  std::vector<int64_t> open_ends_;  // in lane 0, from the outermost in
  std::priority_queue<EndAndLane, std::vector<EndAndLane>, std::greater<>> busy_;
  std::set<size_t> free_;
};

}  // namespace kernwire::cli
