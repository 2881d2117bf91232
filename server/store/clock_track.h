// How far the collector's clock is ahead of a host's, over time. docs/clusters.md has the method.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace kernwire::server {

// A measurement, or a point of the line that is fitted to measurements.
struct ClockKnot {
  int64_t time = 0;  // on the host's clock
  int64_t correction = 0;
  int64_t error = 0;  // the most that the correction may be out by
};

// In order of time. Straight between its knots, and level beyond them.
using ClockTrack = std::vector<ClockKnot>;

// On the line through the two.
inline int64_t correction_between(const ClockKnot& a, const ClockKnot& b, int64_t time) {
  return a.correction +
         std::llround(static_cast<double>(b.correction - a.correction) *
                      static_cast<double>(time - a.time) / static_cast<double>(b.time - a.time));
}

inline int64_t correction_at(const ClockTrack& track, int64_t time) {
  if (track.empty()) return 0;
  const auto next = std::ranges::upper_bound(track, time, {}, &ClockKnot::time);
  if (next == track.begin()) return next->correction;
  if (next == track.end()) return track.back().correction;
  return correction_between(*(next - 1), *next, time);
}

// Whether both knots could have come from the same clock.
bool could_be_one_clock(const ClockKnot& a, const ClockKnot& b);

// Adds knots for the readings that come after the track's end, and extends the track to cover
// `from` to `until`. Earlier times keep their corrections, since segments were sealed with those.
void extend_track(ClockTrack& track, std::vector<ClockKnot> readings, int64_t from, int64_t until);

}  // namespace kernwire::server
