// The integers of which derivations are made. Times, counts and the keys of texts are all int64_t.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

namespace kernwire::engine::derive {

// SQL's NULL.
constexpr int64_t kNone = INT64_MIN;
// After every time, and its negative is before every time.
constexpr int64_t kForever = int64_t{1} << 62;
// Durations and times are cut to these as they are read, so that twice their sum fits. That is nine
// years, and the year 2097 for a session that counts from 1970.
constexpr int64_t kLongest = int64_t{1} << 58;
constexpr int64_t kLatest = kForever - 2 * kLongest;

constexpr int64_t kMicrosecond = 1000;
constexpr int64_t kMillisecond = 1'000'000;

// As SQL's aggregates, these pass over NULL.
inline int64_t sum_of(int64_t a, int64_t b) {
  if (a == kNone || b == kNone) return a == kNone ? b : a;
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? -INT64_MAX : INT64_MAX) : sum;
}

inline int64_t least_of(int64_t a, int64_t b) {
  return a == kNone || b == kNone ? std::max(a, b) : std::min(a, b);
}

inline int64_t or_zero(int64_t value) {
  return value == kNone ? 0 : value;
}

inline uint64_t mix(uint64_t hash, int64_t value) {
  hash = (hash ^ static_cast<uint64_t>(value)) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

// Stands for a text, in every segment alike.
inline int64_t key_of(std::string_view text) {
  return static_cast<int64_t>(std::hash<std::string_view>()(text) >> 1);
}

// Both ends are in it. Empty at first.
struct Interval {
  bool is_empty() const { return from > to; }
  bool holds(int64_t value) const { return from <= value && value <= to; }
  bool holds(const Interval& other) const { return from <= other.from && other.to <= to; }
  bool meets(const Interval& other) const {
    return std::max(from, other.from) <= std::min(to, other.to);
  }
  void add(int64_t value) { add({value, value}); }
  void add(const Interval& other) {
    from = std::min(from, other.from);
    to = std::max(to, other.to);
  }

  int64_t from = INT64_MAX;
  int64_t to = INT64_MIN;
};

constexpr Interval kAlways = {-kForever, kForever};

// An interval, and some single values outside it.
class Spans {
 public:
  explicit Spans(Interval main, std::vector<int64_t> singles = {})
      : main_(main), hull_(main), singles_(std::move(singles)) {
    std::erase_if(singles_, [&](int64_t value) { return value == kNone || main.holds(value); });
    std::ranges::sort(singles_);
    singles_.erase(std::ranges::unique(singles_).begin(), singles_.end());
    if (!singles_.empty()) hull_.add({singles_.front(), singles_.back()});
  }

  const Interval& main() const { return main_; }
  const Interval& hull() const { return hull_; }
  bool meets(const Interval& other) const {
    if (main_.meets(other)) return true;
    if (!hull_.meets(other)) return false;
    const auto next = std::ranges::lower_bound(singles_, other.from);
    return next != singles_.end() && *next <= other.to;
  }
  bool holds(int64_t value) const { return meets({value, value}); }

 private:
  Interval main_;
  Interval hull_;
  std::vector<int64_t> singles_;
};

// The time in which any of some intervals was open. They come in order of start.
struct Union {
  // Returns what the interval adds.
  int64_t add(int64_t start, int64_t end) {
    if (end <= reach) return 0;
    return end - std::max(start, std::exchange(reach, end));
  }

  int64_t reach = kNone;
};

}  // namespace kernwire::engine::derive
