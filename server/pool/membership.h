#pragma once

#include <atomic>

#include "server/base/periodic.h"
#include "server/store/clock_track.h"
#include "server/store/sql_database.h"

namespace kernwire::server {

// Sends the heartbeats that show the pool that this collector is alive, and reads the catalogue's
// clock. Thread-safe.
class Membership {
 public:
  // SQL that is true of a row of `collectors` whose agents can be reached.
  static constexpr const char* kIsAlive = "collectors.seen_at_ns > now_ns() - 5000000000";

  // Throws Error.
  Membership(SqlDatabase& db, std::function<bool()> has_trouble);
  ~Membership();

  // New at each start.
  const std::string& id() const { return id_; }
  // Goes up each time we rejoin, after the others took us for dead and dropped our rows.
  int64_t generation() const { return generation_; }
  // Whether we joined first among the collectors that have no trouble. For a moment, two may both
  // think so.
  bool is_eldest() const { return is_eldest_; }
  // Whether another collector was alive and had no trouble, at our last heartbeat.
  bool has_sound_peer() const { return has_sound_peer_; }
  // The catalogue has not answered for a while, though no call may have failed yet.
  bool is_overdue() const;
  // How far the catalogue's clock, which is the pool's, is ahead of ours.
  ClockKnot clock_lead() const;

 private:
  void beat();
  void measure_clock();

  SqlDatabase& db_;
  const std::function<bool()> has_trouble_;
  const std::string id_;
  std::atomic<int64_t> beaten_at_ = 0;
  std::atomic<int64_t> generation_ = 0;
  std::atomic<bool> is_eldest_ = false;
  std::atomic<bool> has_sound_peer_ = false;
  mutable std::mutex mutex_;
  ClockKnot lead_;
  std::optional<Periodic> beating_;
};

}  // namespace kernwire::server
