#include "server/timeline/buckets.h"

#include <optional>

namespace kernwire::timeline {

std::vector<Entry> coarsen(const std::vector<Entry>& entries, int shift) {
  std::vector<Entry> merged;
  std::optional<size_t> open;  // the latest bucket's short events
  int64_t heaviest = 0;
  for (const Entry& entry : entries) {
    const int64_t bucket = bucket_start(entry.start, shift);
    if (entry.is_long(shift)) {
      merged.push_back(entry);
    } else if (!open || bucket_start(merged[*open].start, shift) != bucket) {
      open = merged.size();
      heaviest = entry.duration;
      merged.push_back(entry);
      if (entry.count > 1) merged.back().start = bucket;
    } else {
      Entry& group = merged[*open];
      group.start = bucket;
      group.count += entry.count;
      group.duration = add_durations(group.duration, entry.duration);
      if (entry.duration > heaviest) group.name = entry.name;
      heaviest = std::max(heaviest, entry.duration);
    }
  }
  return merged;
}

size_t coarsened_size(const std::vector<Entry>& entries, int shift) {
  size_t size = 0;
  int64_t open = INT64_MIN;
  for (const Entry& entry : entries) {
    const int64_t bucket = bucket_start(entry.start, shift);
    // With no branch, which the processor would often guess wrong.
    const bool is_long = entry.is_long(shift);
    size += static_cast<size_t>(is_long) | static_cast<size_t>(open != bucket);
    open = is_long ? open : bucket;
  }
  return size;
}

std::vector<Point> coarsen(const std::vector<Point>& points, int shift) {
  std::vector<Point> merged;
  for (const Point& point : points) {
    if (merged.empty() || merged.back().time >> shift != point.time >> shift) {
      merged.push_back(point);
      continue;
    }
    Point& group = merged.back();
    group = {point.time, std::min(group.min, point.min), std::max(group.max, point.max),
             point.last};
  }
  return merged;
}

}  // namespace kernwire::timeline
