#pragma once

#include "server/engine/derive/slice.h"

namespace kernwire::engine::derive {

// When each thread was inside a range that the filter names. A start/end range covers its whole
// process, and PyTorch's autograd threads work for the thread that called backward().
class Inside {
 public:
  Inside(Slice& slice, int64_t process, const Spans& times)
      : filter_(slice.filter()), process_(process) {
    if (!filter_.ranges.is_given()) return;
    for (const Range* range : slice.touching<Range>(process, times)) {
      if (range->start == kNone || !filter_.ranges.has(range->name->key)) continue;
      for (Ends* ends : {&all_, range->nests() ? &by_thread_[range->thread] : &start_end_}) {
        ends->emplace_back(range->start, std::max(range->extent().to,
                                                  ends->empty() ? kNone : ends->back().second));
      }
    }
  }

  // The last end of those that had begun by one of the times, or kNone.
  int64_t end_at(int64_t thread, int64_t time) const {
    if (thread == kNone) return kNone;
    if (filter_.autograd_threads.contains({process_, thread})) return end_at(all_, time);
    const auto own = by_thread_.find(thread);
    return std::max(end_at(start_end_, time),
                    own == by_thread_.end() ? kNone : end_at(own->second, time));
  }

  // Whether the thread was in one at that time. It is quickest for times that come in order.
  bool holds(int64_t thread, int64_t time) const {
    if (!outside_.holds(time)) {
      const auto next = std::ranges::upper_bound(all_, time, {}, &Ends::value_type::first);
      outside_ = {next == all_.begin() ? kNone : std::prev(next)->second,
                  next == all_.end() ? INT64_MAX : next->first - 1};
    }
    return !outside_.holds(time) && time < end_at(thread, time);
  }

  // Whether the filter has chosen a range that starts at one of the times. One that overlaps the
  // window is kept whole.
  bool is_chosen(const Range& range) const {
    if (range.start > filter_.window.to) return false;
    if (range.end() != kNone && range.end() <= filter_.window.from) return false;
    return !filter_.ranges.is_given() ||
           (range.start != kNone && range.extent().to <= end_at(range.thread, range.start));
  }

 private:
  using Ends = std::vector<std::pair<int64_t, int64_t>>;  // each start, with the last end so far

  static int64_t end_at(const Ends& ends, int64_t time) {
    const auto next = std::ranges::upper_bound(ends, time, {}, &Ends::value_type::first);
    return next == ends.begin() ? kNone : std::prev(next)->second;
  }

  const Filter& filter_;
  int64_t process_;
  Ends all_, start_end_;
  IntegerMap<Ends> by_thread_;
  mutable Interval outside_;  // a time in which no thread was in one
};

}  // namespace kernwire::engine::derive
