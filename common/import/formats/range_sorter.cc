#include "common/import/formats/range_sorter.h"

#include <limits>

namespace kernwire::readers {
namespace {

constexpr int64_t kNeverEnds = std::numeric_limits<int64_t>::max();

}  // namespace

void RangeSorter::add(const Range& range) {
  const Track track{range.thread.process, range.thread.thread, range.domain};
  const Span& span = range.span;
  entries_.add({span.start, span.duration == kUnfinished ? kNeverEnds : span.start + span.duration,
                range.name, kinds_.of(range.kind), tracks_.of(track)});
}

void RangeSorter::drain(const std::function<void(const Range&, int64_t)>& consume) {
  std::vector<int64_t> open_ends;
  uint32_t track = 0;
  entries_.drain([&](const Entry& entry) {
    if (std::exchange(track, entry.track) != entry.track) open_ends.clear();
    // An instant at the very end of a range comes after it, as its next sibling would.
    while (!open_ends.empty() &&
           (open_ends.back() < entry.end || open_ends.back() <= entry.start)) {
      open_ends.pop_back();
    }
    const auto [process, thread, domain] = tracks_.values[track];
    const Span span{entry.start, entry.end == kNeverEnds ? kUnfinished : entry.end - entry.start};
    consume({span, {process, thread}, entry.name, domain, kinds_.values[entry.kind]},
            std::ssize(open_ends));
    open_ends.push_back(entry.end);
  });
}

}  // namespace kernwire::readers
