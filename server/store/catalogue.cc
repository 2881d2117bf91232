// The catalogue's sessions and sources. catalogue_segments.cc has the rest.
#include "server/store/catalogue.h"

#include <fmt/format.h>

#include "common/os/ids.h"

namespace kernwire::server {
namespace {

using Row = SqlDatabase::Row;

const std::string kSelectSources =
    "SELECT key, id, session, position, host, creator, header, sealed_sequence, sealed_kernels, "
    "source_end, launch, active_at_ns, clock, kept_from_ns, (SELECT sum(bytes) FROM "
    "segment_files WHERE source = sources.key), end_sequence FROM sources ";

const std::string kHasShownSource = fmt::format(
    "EXISTS (SELECT 1 FROM sources WHERE session = sessions.id AND creator NOT LIKE '{}%')",
    SourceRecord::kStagedPrefix);

SourceRecord read_source(const Row& row) {
  SourceRecord source{row.integer(0), row.text(1), row.text(2),
                      row.integer(3), row.text(4), row.text(5)};
  if (!row.is_null(6)) source.header.emplace().ParseFromString(row.text(6));
  source.sealed_sequence = row.integer(7);
  source.kernels = row.integer(8);
  if (!row.is_null(9)) source.end.emplace().ParseFromString(row.text(9));
  source.launch = row.text(10);
  source.active_at_ns = row.integer(11);
  source.clock = row.integer_or_null(12);
  source.kept_from_ns = row.integer_or_null(13);
  source.bytes = row.integer(14);
  source.end_sequence = row.integer(15);
  return source;
}

SessionRecord read_session(const Row& row) {
  SessionRecord session{row.text(0), row.text(1), row.text(2), row.text(3), row.integer(4)};
  session.launch.ParseFromString(row.text(5));
  session.job = row.text(6);
  session.is_private = row.integer(7) != 0;
  return session;
}

}  // namespace

void Catalogue::add_sources(const SessionRecord& session,
                            const std::vector<SourceRecord>& sources) {
  admitting([&] {
    const auto added = db_.run(
        "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(position), 0) + 1 FROM "
        "sessions), ?, ?, 0) ON CONFLICT (id) DO NOTHING RETURNING 1",
        session.id, session.name, session.owner, session.command, session.origin_ns,
        blob_of(session.launch), session.job);
    if (!added.empty()) set_tags(session.id, session.tags);
    if (session.is_private) db_.run("UPDATE sessions SET is_private = 1 WHERE id = ?", session.id);
    const int64_t now = db_.now_ns();
    for (const SourceRecord& source : sources) {
      db_.run(
          "INSERT INTO sources (id, session, position, host, creator, launch, active_at_ns, "
          "header) VALUES (?1, ?2, (SELECT coalesce(max(position) + 1, 0) FROM sources WHERE "
          "session = ?2), ?3, ?4, ?5, ?6, ?7)",
          source.id, session.id, source.host, source.creator, source.launch, now,
          source.header ? SqlDatabase::Value(blob_of(*source.header)) : std::nullopt);
      db_.run("DELETE FROM removed_sources WHERE id = ?", source.id);
    }
  });
}

void Catalogue::set_header(const SourceRecord& source, const v1::SourceHeader& header) {
  admitting([&] {
    if (!header.run().has_job()) {
      db_.run("UPDATE sessions SET origin_ns = ? WHERE id = ?", header.started_at_ns(),
              source.session);
    }
    db_.run("UPDATE sources SET header = ? WHERE key = ?", blob_of(header), source.key);
  });
}

void Catalogue::set_end(int64_t source, const v1::SourceEnd& end, uint64_t sequence) {
  // Ends keep their order of arrival, even if our clock is set back.
  db_.run(
      "UPDATE sources SET source_end = ?1, end_sequence = ?2, active_at_ns = (SELECT max(CASE WHEN "
      "o.active_at_ns < ?3 THEN ?3 ELSE o.active_at_ns + 1 END) FROM sources o WHERE o.session = "
      "sources.session) WHERE key = ?4 AND source_end IS NULL",
      blob_of(end), static_cast<int64_t>(sequence), db_.now_ns(), source);
}

std::optional<SourceRecord> Catalogue::find_source(const std::string& id) {
  return first_of(db_.select(read_source, kSelectSources + "WHERE id = ?", id));
}

bool Catalogue::was_removed(const std::string& source_id) {
  return !db_.run("SELECT 1 FROM removed_sources WHERE id = ?", source_id).empty();
}

std::vector<std::string> Catalogue::pending_launches(int64_t before_ns) {
  return db_.select(Row::first_text,
                    "SELECT DISTINCT launch FROM sources WHERE header IS NULL AND launch != '' AND "
                    "active_at_ns < ?",
                    before_ns);
}

// A launch's id is also its first source's.
std::vector<std::string> Catalogue::awaited_hosts(const std::string& launch) {
  return db_.select(Row::first_text,
                    "SELECT host FROM sources WHERE session = (SELECT session FROM sources WHERE "
                    "id = ?1) AND launch = ?1 AND header IS NULL ORDER BY position",
                    launch);
}

void Catalogue::remove_sources(const std::string& session, const std::string& launch) {
  admitting([&] {
    const std::string chosen = " FROM sources WHERE session = ? AND launch = ?";
    db_.run("INSERT INTO removed_sources SELECT id" + chosen + " ON CONFLICT DO NOTHING", session,
            launch);
    db_.run("DELETE" + chosen, session, launch);
    db_.run(
        "DELETE FROM sessions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM sources WHERE session = "
        "?1)",
        session);
  });
}

std::vector<SourceRecord> Catalogue::staged_sources(const std::string& creator) {
  return db_.select(read_source, kSelectSources + "WHERE creator = ?", creator);
}

// They are not recorded as removed sources, since an agent may yet deliver them.
void Catalogue::remove_staged(const std::string& creator) {
  admitting([&] {
    db_.run(
        "DELETE FROM sessions WHERE id IN (SELECT session FROM sources WHERE creator = ?1) AND NOT "
        "EXISTS (SELECT 1 FROM sources WHERE session = sessions.id AND creator != ?1)",
        creator);
    db_.run("DELETE FROM sources WHERE creator = ?", creator);
  });
}

std::optional<SessionRecord> Catalogue::find_session(const std::string& id,
                                                     const std::string& host) {
  std::optional<SessionRecord> session;
  db_.at_one_moment([&] {
    session = first_of(db_.select(read_session,
                                  "SELECT id, name, owner, command, origin_ns, launch, job, "
                                  "is_private FROM sessions WHERE id = ?",
                                  id));
    if (!session) return;
    const auto tags = db_.select([](const Row& row) { return std::pair(row.text(0), row.text(1)); },
                                 "SELECT key, value FROM tags WHERE session = ?", id);
    session->tags.insert(tags.begin(), tags.end());
    session->sources = db_.select(
        read_source, kSelectSources + "WHERE session = ? AND ? IN ('', host) ORDER BY position", id,
        host);
  });
  return session;
}

std::vector<std::string> Catalogue::session_ids(const Filter& filter) {
  // Each task of a job asks in one of these ways, so they must use an index.
  const char* indexed = is_session_id(filter.id_prefix)                ? "id = ?1"
                        : !filter.owner.empty() && !filter.job.empty() ? "owner = ?3 AND job = ?4"
                                                                       : "TRUE";
  return db_.select(
      Row::first_text,
      fmt::format("SELECT id FROM sessions WHERE {} AND substr(id, 1, length(?1)) = ?1 AND ?2 IN "
                  "('', name) AND ?3 IN ('', owner) AND ?4 IN ('', job) AND (is_private = 0 OR "
                  "?5 IN ('', owner)) AND {} ORDER BY position DESC",
                  indexed, filter.with_staged ? "TRUE" : kHasShownSource),
      filter.id_prefix, filter.name, filter.owner, filter.job, filter.viewer);
}

std::vector<std::string> Catalogue::session_names(const std::string& viewer) {
  return db_.select(
      Row::first_text,
      "SELECT DISTINCT name FROM sessions WHERE (is_private = 0 OR ? IN ('', owner)) AND " +
          kHasShownSource,
      viewer);
}

void Catalogue::set_tags(const std::string& session,
                         const std::map<std::string, std::string>& tags) {
  admitting([&] {
    for (const auto& [key, value] : tags) {
      db_.run("DELETE FROM tags WHERE session = ? AND key = ?", session, key);
      if (!value.empty()) db_.insert("tags", {{session, key, value}});
    }
  });
}

void Catalogue::remove_session(const std::string& id) {
  admitting([&] {
    db_.run(
        "INSERT INTO removed_sources SELECT id FROM sources WHERE session = ? ON CONFLICT DO "
        "NOTHING",
        id);
    db_.run("DELETE FROM sessions WHERE id = ?", id);
  });
}

}  // namespace kernwire::server
