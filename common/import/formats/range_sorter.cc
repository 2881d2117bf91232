#include "common/import/formats/range_sorter.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <queue>

namespace kernwire::readers {
namespace {

constexpr int64_t kNeverEnds = std::numeric_limits<int64_t>::max();
constexpr size_t kEntriesPerRead = 1024;

}  // namespace

void RangeSorter::add(const Range& range) {
  const Track track{range.thread.process, range.thread.thread, range.domain};
  const Span& span = range.span;
  entries_.push_back({span.start,
                      span.duration == kUnfinished ? kNeverEnds : span.start + span.duration,
                      range.name, kinds_.of(range.kind), tracks_.of(track)});
  if (entries_.size() >= ranges_in_memory_) spill();
}

void RangeSorter::spill() {
  if (!scratch_) scratch_ = std::make_unique<ScratchFile>();
  std::stable_sort(entries_.begin(), entries_.end());
  runs_.push_back(scratch_->append(
      {reinterpret_cast<const char*>(entries_.data()), entries_.size() * sizeof(Entry)}));
  entries_.clear();
}

void RangeSorter::merge(const std::function<void(const Entry&)>& consume) {
  if (runs_.empty()) {
    std::stable_sort(entries_.begin(), entries_.end());
    std::ranges::for_each(entries_, consume);
    return;
  }
  spill();
  entries_.shrink_to_fit();
  using Head = std::pair<Entry, size_t>;  // and its run
  const auto later = [](const Head& a, const Head& b) {
    return std::tie(b.first, b.second) < std::tie(a.first, a.second);
  };
  std::priority_queue<Head, std::vector<Head>, decltype(later)> heads(later);
  std::vector<std::string> buffers(runs_.size());
  std::vector<size_t> used(runs_.size());
  const auto next_of = [&](size_t run) -> std::optional<Head> {
    if (used[run] == buffers[run].size()) {
      const uint64_t size = std::min<uint64_t>(runs_[run].size, kEntriesPerRead * sizeof(Entry));
      if (size == 0) return std::nullopt;
      buffers[run] = scratch_->read({runs_[run].offset, size});
      runs_[run] = {runs_[run].offset + size, runs_[run].size - size};
      used[run] = 0;
    }
    Entry entry{};
    std::memcpy(&entry, buffers[run].data() + used[run], sizeof entry);
    used[run] += sizeof entry;
    return Head(entry, run);
  };
  for (size_t run = 0; run < runs_.size(); ++run) {
    if (const auto first = next_of(run)) heads.push(*first);
  }
  while (!heads.empty()) {
    std::optional head = heads.top();
    heads.pop();
    // Runs mostly follow one another in time.
    while (head && (heads.empty() || later(heads.top(), *head))) {
      consume(head->first);
      head = next_of(head->second);
    }
    if (head) heads.push(*head);
  }
}

void RangeSorter::drain(const std::function<void(const Range&, int64_t)>& consume) {
  std::vector<int64_t> open_ends;
  uint32_t track = 0;
  merge([&](const Entry& entry) {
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
