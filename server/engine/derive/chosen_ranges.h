#pragma once

#include "server/engine/derive/host_ranges.h"
#include "server/engine/derive/inside.h"

namespace kernwire::engine::derive {

// Those of some ranges that the filter has chosen.
class ChosenRanges {
 public:
  ChosenRanges(Slice& slice, int64_t process, Slice::Rows<Range> ranges)
      : own_(slice.own()), ranges_(std::move(ranges)) {
    std::vector<int64_t> starts;
    for (const Range* range : ranges_) {
      if (slice.owns(*range)) continue;
      starts.push_back(range->start);
      slice.footprint().chosen.add(std::min(range->extent().to, own_.from));
    }
    const Inside inside(slice, process, Spans(own_, std::move(starts)));
    std::erase_if(ranges_, [&inside](const Range* range) { return !inside.is_chosen(*range); });
    // The first slice of a window counts the ranges that are open when that begins.
    if (own_.from != kNone && own_.from == slice.filter().window.from) own_.from = -kForever;
  }

  const Slice::Rows<Range>& all() const { return ranges_; }
  // Whether it is for this slice to count.
  bool is_own(const Range& range) const { return own_.holds(range.start); }

 private:
  Interval own_;
  Slice::Rows<Range> ranges_;
};

}  // namespace kernwire::engine::derive
