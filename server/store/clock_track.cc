#include "server/store/clock_track.h"

#include <span>

namespace kernwire::server {
namespace {

// The drift that we allow for where nothing was measured. Quartz clocks keep within it, even
// without NTP.
constexpr double kUnseenDrift = 50e-6;
// A steeper change means that the clock was set, and says nothing about its drift afterwards.
constexpr double kSteepestDrift = 5000e-6;
constexpr int64_t kFarPoorer = 4;
constexpr size_t kMostReadingsPerKnot = 128;

int64_t unseen_drift(int64_t a, int64_t b, double rate = kUnseenDrift) {
  return std::llround(rate * std::abs(static_cast<double>(a - b)));
}

bool makes_needless(const ClockKnot& good, const ClockKnot& poor) {
  const int64_t carried = good.error + unseen_drift(good.time, poor.time);
  if (good.time == poor.time) return good.error <= poor.error;
  // A far poorer reading is dropped even if the clock drifts faster than we allow for.
  if (kFarPoorer * carried < poor.error) return could_be_one_clock(good, poor);
  return carried < poor.error &&
         std::abs(good.correction - poor.correction) <= carried + poor.error;
}

// A reading that waited in a queue tells less than a good one from a while before or after it.
std::vector<ClockKnot> best_of(const ClockTrack& track, std::vector<ClockKnot> readings) {
  std::ranges::sort(readings, {}, &ClockKnot::time);
  std::vector<ClockKnot> best;
  for (const ClockKnot& reading : readings) {
    if (!track.empty() && reading.time <= track.back().time) continue;
    const std::vector<ClockKnot>& earlier = best.empty() ? track : best;
    if (!earlier.empty() && makes_needless(earlier.back(), reading)) continue;
    while (!best.empty() && makes_needless(reading, best.back())) best.pop_back();
    best.push_back(reading);
  }
  return best;
}

// A clock that NTP or PTP keeps closer than we can measure is left alone.
void leave_good_clock_alone(const ClockTrack& track, std::vector<ClockKnot>& readings) {
  if (!track.empty() && track.back().correction != 0) return;
  for (ClockKnot& reading : readings) {
    if (std::abs(reading.correction) > reading.error) return;
  }
  for (ClockKnot& reading : readings)
    reading = {reading.time, 0, reading.error + std::abs(reading.correction)};
}

// Whether the line from `start` to the last reading passes through all the others. If so, `error`
// covers them.
bool fits(const ClockKnot& start, std::span<const ClockKnot> readings, int64_t& error) {
  int64_t worst = 0;
  for (const ClockKnot& reading : readings) {
    const int64_t miss =
        std::abs(correction_between(start, readings.back(), reading.time) - reading.correction);
    if (miss > reading.error) return false;
    worst = std::max(worst, reading.error + miss);
  }
  error = worst;
  return true;
}

void add_fewest_knots(ClockTrack& track, std::span<const ClockKnot> readings) {
  while (!readings.empty()) {
    size_t covered = 1;
    int64_t error = readings.front().error;
    while (!track.empty() && covered < std::min(readings.size(), kMostReadingsPerKnot) &&
           fits(track.back(), readings.first(covered + 1), error)) {
      ++covered;
    }
    ClockKnot knot = readings[covered - 1];
    knot.error = error;
    // We can't tell when a clock was set, between the readings on either side.
    if (!track.empty() && !could_be_one_clock(track.back(), knot))
      knot.error += std::abs(knot.correction - track.back().correction);
    track.push_back(knot);
    readings = readings.subspan(covered);
  }
}

// Extrapolates beyond the knot at `inwards`. The drift comes from the nearest knot whose correction
// differs from it by more than their errors.
template <typename Iterator>
ClockKnot beyond(Iterator inwards, const Iterator& end, int64_t time) {
  const ClockKnot edge = *inwards;
  const int64_t error = edge.error + unseen_drift(edge.time, time);
  for (++inwards; inwards != end && could_be_one_clock(edge, *inwards); ++inwards) {
    const int64_t noise = edge.error + inwards->error;
    if (std::abs(edge.correction - inwards->correction) <= noise) continue;
    const double doubt =
        static_cast<double>(noise) / std::abs(static_cast<double>(edge.time - inwards->time));
    return {time, correction_between(edge, *inwards, time),
            error + unseen_drift(edge.time, time, doubt)};
  }
  return {time, edge.correction, error};
}

}  // namespace

bool could_be_one_clock(const ClockKnot& a, const ClockKnot& b) {
  return std::abs(a.correction - b.correction) <=
         a.error + b.error + unseen_drift(a.time, b.time, kSteepestDrift);
}

void extend_track(ClockTrack& track, std::vector<ClockKnot> readings, int64_t from, int64_t until) {
  const bool is_new = track.empty();
  readings = best_of(track, std::move(readings));
  leave_good_clock_alone(track, readings);
  add_fewest_knots(track, readings);
  if (track.empty()) return;
  if (until > track.back().time) track.push_back(beyond(track.rbegin(), track.rend(), until));
  if (is_new && from < track.front().time)
    track.insert(track.begin(), beyond(track.begin(), track.end(), from));
}

}  // namespace kernwire::server
