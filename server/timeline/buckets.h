// Time is cut into buckets of 2^shift ns, counted from the session's start. So each bucket lies
// whole in one of every coarser level, and sums are exact at all of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "common/records/batch_columns.h"

namespace kernwire::timeline {

constexpr int kCoarsestShift = 62;

inline int64_t bucket_start(int64_t time, int shift) {
  return time & -(int64_t{1} << shift);
}

// Adds the durations that are known. The sum saturates at the largest integer.
inline int64_t add_durations(int64_t a, int64_t b) {
  int64_t sum = 0;
  const bool overflows =
      __builtin_add_overflow(std::max<int64_t>(a, 0), std::max<int64_t>(b, 0), &sum);
  return overflows ? INT64_MAX : sum;
}

// One event exactly, or several short ones that begin in one bucket.
struct Entry {
  int64_t start = 0;     // of several, the bucket's
  int64_t duration = 0;  // of one, perhaps kNull or kUnfinished; of several, their sum
  int64_t count = 1;
  int64_t name = 0;

  bool is_long(int shift) const {
    return count == 1 && (duration == kUnfinished || duration >= int64_t{1} << shift);
  }
  // Only for an entry that is a single event.
  int64_t end() const {
    return duration == kUnfinished ? INT64_MAX : start + std::max<int64_t>(duration, 0);
  }
  bool operator<(const Entry& other) const {
    return start != other.start ? start < other.start : reach() > other.reach();
  }

 private:
  int64_t reach() const { return duration == kUnfinished ? INT64_MAX : duration; }
};

// A curve's values in one bucket.
struct Point {
  int64_t time = 0;  // of the last
  double min = 0;
  double max = 0;
  double last = 0;

  bool operator<(const Point& other) const { return time < other.time; }
};

// For both, the input must be in order of bucket, and at this level or a finer one.
std::vector<Entry> coarsen(const std::vector<Entry>& entries, int shift);
std::vector<Point> coarsen(const std::vector<Point>& points, int shift);

// The size of what coarsen() would give.
size_t coarsened_size(const std::vector<Entry>& entries, int shift);

}  // namespace kernwire::timeline
