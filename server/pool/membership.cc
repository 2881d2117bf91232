#include "server/pool/membership.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/ids.h"

namespace kernwire::server {
namespace {

constexpr int64_t kOverdueAfter = 6 * kSecond;
constexpr int kClockTrips = 3;
// now_ns() counts whole microseconds.
constexpr int64_t kClockResolution = 1000;
// As in clock_track.cc: 50 ppm.
constexpr int64_t kTimeForEachNanosecondOfDrift = 20'000;

}  // namespace

Membership::Membership(SqlDatabase& db, std::function<bool()> has_trouble)
    : db_(db), has_trouble_(std::move(has_trouble)), id_(new_source_id()) {
  beat();
  beating_.emplace(kSecond, [this] { beat(); });
}

Membership::~Membership() {
  beating_.reset();
  try {
    db_.run("UPDATE collectors SET seen_at_ns = 0 WHERE id = ?", id_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the others will notice by themselves
  }
}

void Membership::beat() {
  if (db_.run("UPDATE collectors SET seen_at_ns = now_ns(), has_trouble = ? = 1 WHERE id = ? "
              "RETURNING 1",
              int64_t{has_trouble_() ? 1 : 0}, id_)
          .empty()) {
    db_.run("INSERT INTO collectors VALUES (?, now_ns(), now_ns())", id_);
    ++generation_;
  }
  const std::vector<SqlDatabase::Row> living =
      db_.select(SqlDatabase::Row::whole,
                 fmt::format("SELECT id, has_trouble::INT FROM collectors WHERE {} ORDER BY "
                             "has_trouble, joined_at_ns, id LIMIT 2",
                             kIsAlive));
  is_eldest_ = !living.empty() && living.front().text(0) == id_;
  has_sound_peer_ = std::ranges::any_of(living, [this](const SqlDatabase::Row& collector) {
    return collector.text(0) != id_ && collector.integer(1) == 0;
  });
  measure_clock();
  beaten_at_ = monotonic_ns();
}

bool Membership::is_overdue() const {
  return monotonic_ns() - beaten_at_ > kOverdueAfter;
}

ClockKnot Membership::clock_lead() const {
  const std::lock_guard lock(mutex_);
  ClockKnot lead = lead_;
  lead.error += std::abs(realtime_ns() - lead.time) / kTimeForEachNanosecondOfDrift;
  return lead;
}

// Measures the catalogue's clock, as an agent measures ours. An older reading is kept if it is
// better than a new one that waited in a queue.
void Membership::measure_clock() {
  for (int trip = 0; trip < kClockTrips; ++trip) {
    const int64_t sent = realtime_ns();
    const int64_t theirs = db_.now_ns();
    const int64_t half = (realtime_ns() - sent) / 2;
    const ClockKnot reading{sent + half, theirs - sent - half, half + kClockResolution};
    const ClockKnot known = clock_lead();
    const bool disagree =
        std::abs(reading.correction - known.correction) > reading.error + known.error;
    if (half < 0 || (reading.error >= known.error && !disagree)) continue;
    const std::lock_guard lock(mutex_);
    lead_ = reading;
  }
}

}  // namespace kernwire::server
