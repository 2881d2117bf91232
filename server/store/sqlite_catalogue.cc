#include <fcntl.h>
#include <fmt/format.h>

#include <mutex>

#include "common/clock.h"
#include "common/error.h"
#include "common/ids.h"
#include "server/store/catalogue.h"
#include "server/store/sqlite.h"

namespace kernwire::server {
namespace {

using Row = Sqlite::Row;

// Migration N takes the store's format from version N - 1 to N.
const std::map<std::string, std::string> kMigrations = {
#include "migrations.inc"
};

const std::string kSelectSources =
    "SELECT key, id, session, position, host, creator, header, sealed_sequence, sealed_kernels, "
    "source_end, launch, active_at_ns, clock, kept_from_ns, (SELECT total(bytes) FROM "
    "segment_files WHERE source = sources.key), end_sequence FROM sources ";
// What says who ran where, and what went wrong, lasts as long as its session.
const std::string kExpirable =
    " until_ns IS NOT NULL AND table_name NOT IN ('processes', 'devices', 'windows', 'labels', "
    "'losses', 'notes', 'gaps') ";

Sqlite::Blob blob_of(const google::protobuf::MessageLite& message) {
  return {message.SerializeAsString()};
}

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

// Removing a session takes a write, and must work on a full disk. SQLite reuses its log from the
// start once that has reached 4 MiB.
void reserve_room_for_log(const fs::path& catalogue) {
  constexpr off_t kBytes = 6 << 20;
  const UniqueFd log(open((catalogue.native() + "-wal").c_str(), O_WRONLY | O_CLOEXEC));
  if (log) fallocate(log.get(), FALLOC_FL_KEEP_SIZE, 0, kBytes);
}

class SqliteCatalogue final : public Catalogue {
 public:
  explicit SqliteCatalogue(const fs::path& path) : db_(path) {
    // Only one collector opens a store. With that lock held, WAL needs no shared memory, and so
    // works on NFS too.
    db_.script(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA foreign_keys = ON");
    const int64_t found = db_.run("PRAGMA user_version").front();
    if (found > std::ssize(kMigrations)) {
      throw Error(ErrorCode::kPrecondition,
                  fmt::format("{} has format version {}, and this Kernwire knows only up to {}. "
                              "Upgrade Kernwire.",
                              path.native(), found, kMigrations.size()));
    }
    for (int64_t next = found + 1; next <= std::ssize(kMigrations); ++next) {
      db_.transaction([&] {
        db_.script(kMigrations.at(std::to_string(next)));
        db_.script(fmt::format("PRAGMA user_version = {}", next));
      });
    }
    reserve_room_for_log(path);
  }

  AccessRecords& access() override { return *access_; }

  void add_sources(const SessionRecord& session,
                   const std::vector<SourceRecord>& sources) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      const auto added = db_.run(
          "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(position), 0) + 1 FROM "
          "sessions), ?, ?, 0) ON CONFLICT (id) DO NOTHING RETURNING 1",
          session.id, session.name, session.owner, session.command, session.origin_ns,
          blob_of(session.launch), session.job);
      if (!added.empty()) write_tags(session.id, session.tags);
      if (session.is_private)
        db_.run("UPDATE sessions SET is_private = 1 WHERE id = ?", session.id);
      for (const SourceRecord& source : sources) {
        const auto key = db_.run(
            "INSERT INTO sources (id, session, position, host, creator, launch, active_at_ns) "
            "VALUES (?1, ?2, (SELECT coalesce(max(position) + 1, 0) FROM sources WHERE session = "
            "?2), ?3, ?4, ?5, ?6) RETURNING key",
            source.id, session.id, source.host, source.creator, source.launch, realtime_ns());
        if (source.header) write_header(key.front(), *source.header);
        db_.run("DELETE FROM removed_sources WHERE id = ?", source.id);
      }
    });
  }

  void set_header(const SourceRecord& source, const v1::SourceHeader& header) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      if (!header.run().has_job()) {
        db_.run("UPDATE sessions SET origin_ns = ? WHERE id = ?", header.started_at_ns(),
                source.session);
      }
      write_header(source.key, header);
    });
  }

  void set_end(int64_t source, const v1::SourceEnd& end, uint64_t sequence) override {
    const std::lock_guard lock(mutex_);
    // Ends keep their order of arrival, even if our clock is set back.
    db_.run(
        "UPDATE sources SET source_end = ?, end_sequence = ?, active_at_ns = max(?, (SELECT "
        "max(active_at_ns) + 1 FROM sources o WHERE o.session = sources.session)) "
        "WHERE key = ? AND source_end IS NULL",
        blob_of(end), static_cast<int64_t>(sequence), realtime_ns(), source);
  }

  std::optional<SourceRecord> find_source(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    return first_of(db_.select(read_source, kSelectSources + "WHERE id = ?", id));
  }

  bool was_removed(const std::string& source_id) override {
    const std::lock_guard lock(mutex_);
    return !db_.run("SELECT 1 FROM removed_sources WHERE id = ?", source_id).empty();
  }

  std::vector<std::string> pending_launches() override {
    const std::lock_guard lock(mutex_);
    return db_.select(Row::first_text,
                      "SELECT DISTINCT launch FROM sources WHERE header IS NULL AND launch != ''");
  }

  void remove_sources(const std::string& session, const std::string& launch) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      const std::string chosen = " FROM sources WHERE session = ? AND launch = ?";
      db_.run("INSERT OR IGNORE INTO removed_sources SELECT id" + chosen, session, launch);
      db_.run("DELETE" + chosen, session, launch);
      db_.run(
          "DELETE FROM sessions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM sources WHERE session "
          "= ?1)",
          session);
    });
  }

  std::optional<SessionRecord> find_session(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    auto session = first_of(db_.select(read_session,
                                       "SELECT id, name, owner, command, origin_ns, launch, job, "
                                       "is_private FROM sessions WHERE id = ?",
                                       id));
    if (!session) return std::nullopt;
    const auto tags = db_.select([](const Row& row) { return std::pair(row.text(0), row.text(1)); },
                                 "SELECT key, value FROM tags WHERE session = ?", id);
    session->tags.insert(tags.begin(), tags.end());
    session->sources =
        db_.select(read_source, kSelectSources + "WHERE session = ? ORDER BY position", id);
    return session;
  }

  std::vector<std::string> session_ids(const Filter& filter) override {
    const std::lock_guard lock(mutex_);
    // Each task of a job asks in one of these ways, so they must use an index.
    const char* indexed = is_session_id(filter.id_prefix)                ? "id = ?1"
                          : !filter.owner.empty() && !filter.job.empty() ? "owner = ?3 AND job = ?4"
                                                                         : "TRUE";
    return db_.select(
        Row::first_text,
        fmt::format("SELECT id FROM sessions WHERE {} AND substr(id, 1, length(?1)) = ?1 AND ?2 IN "
                    "('', name) AND ?3 IN ('', owner) AND ?4 IN ('', job) AND (NOT is_private OR "
                    "?5 IN ('', owner)) ORDER BY position DESC",
                    indexed),
        filter.id_prefix, filter.name, filter.owner, filter.job, filter.viewer);
  }

  std::vector<std::string> session_names(const std::string& viewer) override {
    const std::lock_guard lock(mutex_);
    return db_.select(Row::first_text,
                      "SELECT DISTINCT name FROM sessions WHERE NOT is_private OR ? IN ('', owner)",
                      viewer);
  }

  void set_tags(const std::string& session,
                const std::map<std::string, std::string>& tags) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] { write_tags(session, tags); });
  }

  void remove_session(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      db_.run("INSERT OR IGNORE INTO removed_sources SELECT id FROM sources WHERE session = ?", id);
      db_.run("DELETE FROM sessions WHERE id = ?", id);
    });
  }

  int64_t reserve_segment_id() override {
    const std::lock_guard lock(mutex_);
    return db_.run("UPDATE last_segment SET id = id + 1 RETURNING id").front();
  }

  void publish_segment(const SourceRecord& source, const Segment& segment) override {
    const std::lock_guard lock(mutex_);
    const auto last = static_cast<int64_t>(segment.last_sequence);
    db_.transaction([&] {
      for (const SegmentFile& file : segment.files) {
        db_.run("INSERT INTO segment_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", source.key,
                file.segment, last, file.table, file.key, file.bytes, file.checksum, realtime_ns(),
                segment.until_ns, file.table == "kernels" ? segment.kernels : 0);
      }
      for (const ClockKnot& knot : segment.new_knots) {
        db_.run("INSERT INTO clock_knots VALUES (?, ?, ?, ?, ?)", source.session, segment.clock,
                knot.time, knot.correction, knot.error);
      }
      db_.run(
          "UPDATE sources SET sealed_sequence = ?, sealed_kernels = sealed_kernels + ?, clock = ? "
          "WHERE key = ?",
          last, segment.kernels, segment.clock, source.key);
    });
  }

  std::vector<SegmentFile> segment_files(const std::string& session) override {
    const std::lock_guard lock(mutex_);
    const auto read = [](const Row& row) {
      return SegmentFile{
          row.integer(0),        row.integer(1), static_cast<uint64_t>(row.integer(2)),
          row.text(3),           row.text(4),    row.integer_or_null(5),
          row.integer_or_null(6)};
    };
    const std::string all =
        "SELECT source, segment, last_sequence, table_name, key, bytes, checksum FROM "
        "segment_files ";
    if (session.empty()) return db_.select(read, all + "ORDER BY segment");
    return db_.select(
        read, all + "WHERE source IN (SELECT key FROM sources WHERE session = ?) ORDER BY segment",
        session);
  }

  void set_sizes(const std::vector<SegmentFile>& files) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      for (const SegmentFile& file : files) {
        db_.run(
            "UPDATE segment_files SET bytes = ? WHERE source = ? AND segment = ? AND table_name = "
            "?",
            file.bytes, file.source, file.segment, file.table);
      }
    });
  }

  std::map<int64_t, ClockTrack> clock_tracks(const std::string& session) override {
    const std::lock_guard lock(mutex_);
    const auto read = [](const Row& row) {
      return std::pair(row.integer(0), ClockKnot{row.integer(1), row.integer(2), row.integer(3)});
    };
    std::map<int64_t, ClockTrack> tracks;
    for (const auto& [clock, knot] : db_.select(read,
                                                "SELECT clock, time_ns, correction_ns, error_ns "
                                                "FROM clock_knots WHERE session = ? ORDER BY 1, 2",
                                                session)) {
      tracks[clock].push_back(knot);
    }
    return tracks;
  }

  std::vector<SessionUsage> session_usage() override {
    const std::lock_guard lock(mutex_);
    const auto read = [](const Row& row) {
      return SessionUsage{row.text(0), row.text(1), row.integer(2), row.integer(3),
                          row.integer(4) != 0};
    };
    return db_.select(
        read,
        "SELECT session, owner, total(bytes), max(max(active_at_ns, CASE WHEN "
        "source_end IS NULL THEN coalesce(sealed_at_ns, 0) ELSE 0 END)), "
        "min(source_end IS NOT NULL) FROM sessions JOIN sources ON session = "
        "sessions.id LEFT JOIN segment_files ON source = sources.key GROUP BY session");
  }

  std::vector<SegmentUsage> expirable_segments() override {
    const std::lock_guard lock(mutex_);
    const auto read = [](const Row& row) {
      return SegmentUsage{row.text(0), row.integer(1), row.integer(2), row.integer(3),
                          row.integer(4)};
    };
    return db_.select(read,
                      "SELECT session, source, segment, max(sealed_at_ns), total(bytes) FROM "
                      "sources JOIN segment_files ON source = sources.key WHERE session IN (SELECT "
                      "session FROM sources WHERE source_end IS NULL) AND" +
                          kExpirable + "GROUP BY source, segment ORDER BY segment");
  }

  std::vector<std::string> expire_segment(int64_t source, int64_t segment) override {
    const std::lock_guard lock(mutex_);
    const std::string chosen =
        " FROM segment_files WHERE source = ?1 AND segment = ?2 AND" + kExpirable;
    std::vector<std::string> keys;
    db_.transaction([&] {
      db_.run(
          "UPDATE sources SET (sealed_kernels, kept_from_ns) = (SELECT sealed_kernels - "
          "coalesce(sum(kernels), 0), coalesce(max(until_ns), kept_from_ns)" +
              chosen + ") WHERE key = ?1",
          source, segment);
      keys = db_.select(Row::first_text, "DELETE" + chosen + "RETURNING key", source, segment);
    });
    return keys;
  }

  void copy_to(const fs::path& path) override {
    const std::lock_guard lock(mutex_);
    db_.run("VACUUM INTO ?", path.string());
  }

 private:
  void write_header(int64_t source, const v1::SourceHeader& header) {
    db_.run("UPDATE sources SET header = ? WHERE key = ?", blob_of(header), source);
  }

  void write_tags(const std::string& session, const std::map<std::string, std::string>& tags) {
    for (const auto& [key, value] : tags) {
      db_.run("DELETE FROM tags WHERE session = ? AND key = ?", session, key);
      if (!value.empty()) db_.run("INSERT INTO tags VALUES (?, ?, ?)", session, key, value);
    }
  }

  std::mutex mutex_;
  Sqlite db_;
  const std::unique_ptr<AccessRecords> access_ = sqlite_access_records(db_, mutex_);
};

}  // namespace

std::unique_ptr<Catalogue> open_sqlite_catalogue(const fs::path& path) {
  // Made by us, so that only its owner can read it.
  open_file(path, O_RDWR | O_CREAT);
  return std::make_unique<SqliteCatalogue>(path);
}

}  // namespace kernwire::server
