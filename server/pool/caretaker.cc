#include "server/pool/caretaker.h"

#include <re2/re2.h>

#include "server/base/parallel.h"
#include "server/fleet/launch_gates.h"
#include "server/fleet/live_sources.h"
#include "server/pool/manifest.h"
#include "server/pool/pooled_env.h"
#include "server/pool/reservations.h"

namespace kernwire::server {
namespace {

using Row = SqlDatabase::Row;

constexpr int64_t kPresumedDeadAfter = 15 * kSecond;
// Longer than sealing or merging may take.
constexpr int64_t kLongestReservation = 3600 * kSecond;
// As deploy/trino/ limits it.
constexpr int64_t kLongestDirectQuery = 600 * kSecond;
constexpr int64_t kGracesBetweenSearches = 8;
constexpr int64_t kFilesAtOnce = 1000;
constexpr int64_t kDeletingPatience = 10 * kSecond;
constexpr size_t kManifestsAtOnce = 4;

}  // namespace

void Caretaker::tend() {
  if (!store_.is_caretaker()) return;
  if (clear_up_after_the_dead()) next_search_at_ = 0;
  if (awaits_upgrades_) awaits_upgrades_ = !remove_env_from_pool(db_);
  unlist_removed_sources();
  try {
    // First, so that no manifest names a file that has gone.
    write_manifests();
  } catch (const Error& error) {
    // A full bucket takes no manifest until we have made room, so delete anyway.
    if (error.code() == ErrorCode::kUnavailable) delete_retired_files();
    throw;
  }
  delete_retired_files();
}

void Caretaker::unlist_removed_sources() {
  const int64_t until = monotonic_ns() + kDeletingPatience;
  for (const Row& removed :
       db_.select(Row::whole, "SELECT source, session FROM removed_keys LIMIT ?", kFilesAtOnce)) {
    for (const auto& [table, rows] : {std::pair("segment_files", "source = ?1"),
                                      {"segment_sizes", "source = ?1"},
                                      {"clock_knots", "session = ?2 AND clock = ?1"}}) {
      const std::string some = fmt::format(
          "DELETE FROM {0} WHERE ctid = ANY (ARRAY(SELECT ctid FROM {0} WHERE {1} LIMIT ?3)) "
          "RETURNING 1",
          table, rows);
      do {
        if (stopping_ || monotonic_ns() > until) return;
      } while (!db_.run(some, removed.integer(0), removed.text(1), kFilesAtOnce).empty());
    }
    db_.run("DELETE FROM removed_keys WHERE source = ?", removed.integer(0));
  }
}

bool Caretaker::clear_up_after_the_dead() {
  for (const std::string& launch :
       store_.catalogue().pending_launches(db_.now_ns() - LaunchGates::kLatestArrival)) {
    store_.withdraw_launch(launch);
  }
  db_.run("DELETE FROM assignments WHERE made_at_ns < now_ns() - ?", LaunchGates::kLatestArrival);
  db_.run("DELETE FROM live_sources WHERE seen_at_ns < now_ns() - ?", LiveSources::kGrace);
  db_.run("DELETE FROM controls WHERE expires_at_ns < now_ns()");
  db_.run("DELETE FROM snapshots WHERE until_ns < now_ns() - ?", kLongestDirectQuery);
  const bool has_ended_one =
      !db_.run(
              "DELETE FROM reservations USING collectors WHERE collector = id AND (seen_at_ns < "
              "now_ns() - ? OR made_at_ns < now_ns() - ?) RETURNING 1",
              kPresumedDeadAfter, kLongestReservation)
           .empty();
  db_.run("DELETE FROM collectors WHERE seen_at_ns < now_ns() - ?", kPresumedDeadAfter);
  return has_ended_one;
}

void Caretaker::write_manifests() {
  const std::vector<Row> stale =
      db_.select(Row::whole,
                 "SELECT session, string_agg(position::TEXT, ' ') FROM stale_manifests GROUP BY 1 "
                 "ORDER BY EXISTS (SELECT FROM sessions WHERE id = session)");
  in_parallel(stale.size(), kManifestsAtOnce, [&](size_t i) {
    if (stopping_) return;
    const std::string session = stale[i].text(0);
    const Snapshot snapshot = store_.snapshot({session});
    if (snapshot.sessions.empty()) {
      store_.bucket().remove(manifest_key(session));
    } else {
      store_.bucket().put(manifest_key(session), manifest_of(snapshot));
    }
    const std::vector<int64_t> done = db_.run(
        "DELETE FROM stale_manifests WHERE position = ANY (string_to_array(?, ' ')::BIGINT[]) "
        "RETURNING 1",
        stale[i].text(1));
    // Another caretaker has also worked on this session, and our manifest may have replaced a newer
    // one. So mark it stale again.
    if (done.size() < split(stale[i].text(1), ' ').size())
      db_.insert("stale_manifests (session)", {{session}});
  });
}

void Caretaker::delete_retired_files() {
  for (const int64_t until = monotonic_ns() + kDeletingPatience;
       !stopping_ && monotonic_ns() < until;) {
    // A query on Trino fails if a file of its snapshot has gone.
    const std::vector<std::string> keys = db_.select(
        Row::first_text,
        "SELECT key FROM retired_files WHERE retired_at_ns < (SELECT least(now_ns(), "
        "min(made_at_ns)) FROM snapshots WHERE until_ns > now_ns()) - ? ORDER BY retired_at_ns "
        "LIMIT ?",
        grace_ns_, kFilesAtOnce);
    if (keys.empty()) return;
    in_parallel(keys.size(), store_.segments().transfers_at_once(),
                [&](size_t i) { store_.segments().remove(keys[i]); });
    db_.run("DELETE FROM retired_files WHERE key = ANY (string_to_array(?, ' '))", spaced(keys));
  }
}

// Objects whose keys do not follow our layout are left alone.
void Caretaker::look_for_orphans() {
  static const RE2 kSegment(R"([a-z_]+/session=[0-9a-z]{8}/\d{1,18}\.(parquet|kernwire))");
  static const RE2 kManifest(manifest_key("([0-9a-z]{8})"));
  if (!store_.is_caretaker() || monotonic_ns() < next_search_at_) return;
  // First, so that a death that is noticed meanwhile brings about another search.
  next_search_at_ = monotonic_ns() + kGracesBetweenSearches * grace_ns_;
  try {
    store_.bucket().list([&](const std::vector<std::string>& keys) {
      std::vector<std::string> segments;
      std::vector<std::string> sessions;
      for (const std::string& key : keys) {
        if (RE2::FullMatch(key, kSegment)) segments.push_back(key);
        if (std::string id; RE2::FullMatch(key, kManifest, &id)) sessions.push_back(id);
      }
      retire_orphans(db_, segments);
      db_.run(
          "INSERT INTO stale_manifests (session) SELECT found FROM unnest(string_to_array(?, ' ')) "
          "found WHERE NOT EXISTS (SELECT FROM sessions WHERE id = found)",
          spaced(sessions));
      return !stopping_;
    });
    store_.compactor().consider_leftovers();
    search_retries_.reset();
  } catch (const Error&) {
    next_search_at_ = monotonic_ns() + search_retries_.next_pause_ns();
    throw;
  }
}

}  // namespace kernwire::server
