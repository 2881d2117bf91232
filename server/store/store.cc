#include "server/store/store.h"

#include <fmt/format.h>

#include <set>

#include "common/crypto/sha256.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/records/batch_columns.h"

namespace kernwire::server {
namespace {

constexpr int64_t kLongestRendezvous = 15 * 60 * kSecond;
// A job's tasks run at the same time, but a short one may end just before a slow one begins.
constexpr int64_t kLongestGap = 10 * kSecond;

// `start_ns` is the newcomer's, on the clock that the ends are on.
bool is_same_job(const SessionRecord& session, const v1::SourceHeader& header, int64_t start_ns) {
  const v1::Job& job = header.run().job();
  if (job.tasks() > 0 && std::ssize(session.sources) >= job.tasks()) return false;
  return std::ranges::none_of(session.sources, [&](const SourceRecord& other) {
    if (!other.header) return false;
    // Tasks that are not told their number all say 0.
    const bool is_same_task = other.header->run().job().task() == job.task() &&
                              (job.task() != 0 || other.host == header.host());
    return is_same_task || (other.end && start_ns - other.end->time_ns() > kLongestGap) ||
           std::abs(other.header->started_at_ns() - header.started_at_ns()) > kLongestRendezvous;
  });
}

// A job's session id is derived from its key, so this collector may have an unrelated session with
// the same id. The export then gets a new id. All of its sources have the same origin, and so agree
// on it.
std::string id_for_export(Catalogue& catalogue, const SessionRecord& session) {
  const auto namesake = catalogue.find_session(session.id);
  if (!namesake || namesake->origin_ns == session.origin_ns) return session.id;
  return session_id_from(
      Sha256().add(fmt::format("{} {}", session.id, session.origin_ns)).finish());
}

}  // namespace

void Store::attach(std::unique_ptr<SqlDatabase> database, std::unique_ptr<SegmentStore> segments) {
  database_ = std::move(database);
  catalogue_.emplace(*database_);
  segments_ = std::move(segments);
}

std::optional<LocalFile> Store::open_intact(const SegmentFile& file) {
  for (bool is_last_try : {false, true}) {
    if (LocalFile local = segments_->open(file.key); checker_.is_intact(file, local.path))
      return local;
    // The fault may be only in our copy.
    if (!segments_->forget_copy(file.key) || is_last_try) break;
  }
  require_listed(file);
  return std::nullopt;
}

std::optional<SessionRecord> Store::shown_session(const std::string& id) {
  auto session = catalogue_->find_session(id);
  if (session) std::erase_if(session->sources, std::mem_fn(&SourceRecord::is_staged));
  return session && !session->sources.empty() ? std::move(session) : std::nullopt;
}

std::vector<SegmentFile> Store::shown_files(const SessionRecord& shown) {
  std::set<int64_t> keys;
  for (const SourceRecord& source : shown.sources) keys.insert(source.key);
  std::vector<SegmentFile> files = catalogue_->segment_files(shown.id);
  std::erase_if(files, [&](const SegmentFile& file) { return !keys.contains(file.source); });
  return files;
}

void Store::record_end(const SourceRecord& source, const Journal& journal) {
  std::optional<v1::SourceEnd> end = journal.end();
  if (!end || source.end) return;
  ClockTrack track;
  extend_track(track, journal.clock_evidence().readings, end->time_ns(), end->time_ns());
  if (track.empty()) {
    const auto known = catalogue_->find_source(source.id);
    if (known && known->clock)
      track = catalogue_->clock_tracks(source.session, source.host)[*known->clock];
  }
  end->set_time_ns(std::clamp<int64_t>(end->time_ns() + correction_at(track, end->time_ns()), 0,
                                       kLatestTime - 1));
  catalogue_->set_end(source.key, *end, journal.received());
}

std::string Store::session_to_join(const SessionRecord& session, const v1::SourceHeader* header) {
  if (header != nullptr && header->has_repacking()) return id_for_export(*catalogue_, session);
  if (session.job.empty()) return session.id;
  const auto ids =
      catalogue_->session_ids({.owner = session.owner, .job = session.job, .with_staged = true});
  if (!ids.empty() &&
      (header == nullptr || !header->run().job().key_recurs() ||
       is_same_job(*catalogue_->find_session(ids.front()), *header, session.origin_ns))) {
    return ids.front();
  }
  // The id that the job's tasks agreed on may be another owner's, or an earlier job's.
  return catalogue_->find_session(session.id) ? new_session_id() : session.id;
}

std::string Store::add_launch(SessionRecord session, const std::vector<SourceRecord>& sources) {
  const std::lock_guard lock(admission_mutex());
  catalogue_->admitting([&] {
    session.id = session_to_join(session, nullptr);
    catalogue_->add_sources(session, sources);
  });
  return session.id;
}

std::vector<std::string> Store::withdraw_launch(const std::string& launch) {
  const std::lock_guard lock(admission_mutex());
  std::vector<std::string> absent;
  std::optional<SessionRecord> session;
  catalogue_->admitting([&] {
    session.reset();  // after a deadlock, this is run again
    absent = catalogue_->awaited_hosts(launch);
    if (absent.empty()) return;
    session = catalogue_->find_session(catalogue_->find_source(launch)->session);
    catalogue_->remove_sources(session->id, launch);
  });
  if (!session) return {};
  std::erase_if(session->sources, [&](const SourceRecord& each) { return each.launch != launch; });
  close_journals(session->id, session->sources);
  return absent;
}

Store::Intake Store::open_source(
    const SessionRecord& session, const SourceRecord& source, bool restore_removed,
    const std::function<void(const SessionRecord*, const SourceRecord*)>& authorise) {
  const std::lock_guard lock(admission_mutex());
  std::optional<SourceRecord> known;
  std::string owner = session.owner;
  catalogue_->admitting([&] {
    known = catalogue_->find_source(source.id);
    if (!known && !restore_removed && catalogue_->was_removed(source.id)) {
      throw Error(ErrorCode::kNotFound, "session " + session.id + " has been removed.");
    }
    SessionRecord joined = session;
    joined.id = known ? known->session : session_to_join(session, &*source.header);
    // Only its owner matters here. Reading all of a job's sources for each takes quadratic time.
    const bool is_own =
        !catalogue_
             ->session_ids({.id_prefix = joined.id, .owner = joined.owner, .with_staged = true})
             .empty();
    const auto existing = is_own ? joined : catalogue_->find_session(joined.id, source.host);
    authorise(existing ? &*existing : nullptr, known ? &*known : nullptr);
    if (existing) owner = existing->owner;
    // `import --private` hides a session that is here already, too.
    if (known && restore_removed && session.is_private) catalogue_->add_sources(joined, {});
    if (!known) {
      clear_way_for({.id = source.id, .session = session.id});
      catalogue_->add_sources(joined, {source});
      known = catalogue_->find_source(source.id);
    } else if (!known->header) {
      catalogue_->set_header(*known, *source.header);
      known->header = source.header;
    }
  });
  return {*known, journal_of(*known), owner};
}

std::vector<std::pair<std::string, std::shared_ptr<Journal>>> Store::journals() {
  const std::lock_guard lock(mutex_);
  // Drops the journals that are fully sealed and that no upload holds. They are made again when
  // needed.
  std::erase_if(journals_, [this](const auto& entry) {
    if (entry.second.use_count() > 1 || !entry.second->files().empty()) return false;
    rmdir(journal_directory(entry.first).c_str());
    return true;
  });
  return {journals_.begin(), journals_.end()};
}

void Store::hurry_sealing(const SessionRecord& session) {
  const std::lock_guard lock(mutex_);
  for (const SourceRecord& source : session.sources) {
    if (const auto journal = journals_.find(source.id); journal != journals_.end())
      journal->second->hurry();
  }
}

// The tasks on a host share a track, so whoever extends it must have seen all of it.
Snapshot Store::settle_clock(const SourceRecord& source) {
  std::map<int64_t, ClockEvidence> evidence;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, journal] : journals_) {
      if (journal->source().session == source.session && journal->source().host == source.host)
        evidence[journal->source().key] = journal->clock_evidence();
    }
  }
  Snapshot snapshot;
  database_->transaction(fmt::format("clock {} {}", source.session, source.host), [&] {
    auto session = catalogue_->find_session(source.session, source.host);
    if (!session) return;
    // Another import's tracks may yet be removed.
    std::map<int64_t, ClockTrack> tracks = catalogue_->clock_tracks(session->id, source.host);
    std::erase_if(session->sources, [&](const SourceRecord& other) {
      if (!other.is_staged() || other.creator == source.creator) return false;
      tracks.erase(other.key);
      return true;
    });
    const Alignment& alignment = snapshot.alignments[session->id] =
        Alignment(*session, std::move(tracks), evidence);
    const auto [clock, new_knots] = alignment.to_fix(source);
    catalogue_->fix_clock(source, clock, new_knots);
    snapshot.sessions.push_back(std::move(*session));
  });
  return snapshot;
}

}  // namespace kernwire::server
