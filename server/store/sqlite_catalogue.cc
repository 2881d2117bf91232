#include <fcntl.h>
#include <fmt/format.h>

#include <mutex>

#include "common/error.h"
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
    "source_end FROM sources ";
const std::string kSelectTokens = "SELECT id, role, user, created_at_ns FROM tokens ";

Sqlite::Blob blob_of(const google::protobuf::MessageLite& message) {
  return {message.SerializeAsString()};
}

std::string read_text(const Row& row) {
  return row.text(0);
}

SourceRecord read_source(const Row& row) {
  SourceRecord source{row.integer(0), row.text(1), row.text(2),
                      row.integer(3), row.text(4), row.text(5)};
  if (!row.is_null(6)) source.header.emplace().ParseFromString(row.text(6));
  source.sealed_sequence = row.integer(7);
  source.kernels = row.integer(8);
  if (!row.is_null(9)) source.end.emplace().ParseFromString(row.text(9));
  return source;
}

SessionRecord read_session(const Row& row) {
  SessionRecord session{row.text(0), row.text(1), row.text(2), row.text(3), row.integer(4)};
  session.launch.ParseFromString(row.text(5));
  return session;
}

v1::TokenInfo read_token(const Row& row) {
  v1::TokenInfo token;
  token.set_id(row.text(0));
  token.set_role(row.text(1));
  token.set_user(row.text(2));
  token.set_created_at_ns(row.integer(3));
  return token;
}

template <typename T>
std::optional<T> first_of(std::vector<T> rows) {
  return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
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
  }

  SourceRecord add_source(const SessionRecord& session, SourceRecord source) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      const auto added = db_.run(
          "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(position), 0) + 1 FROM "
          "sessions), ?) ON CONFLICT (id) DO NOTHING RETURNING 1",
          session.id, session.name, session.owner, session.command, session.origin_ns,
          blob_of(session.launch));
      if (!added.empty()) write_tags(session.id, session.tags);
      source.position =
          db_.run("SELECT count(*) FROM sources WHERE session = ?", session.id).front();
      source.key = db_.run(
                          "INSERT INTO sources (id, session, position, host, creator) VALUES "
                          "(?, ?, ?, ?, ?) RETURNING key",
                          source.id, session.id, source.position, source.host, source.creator)
                       .front();
      if (source.header) write_header(source.key, *source.header);
      db_.run("DELETE FROM removed_sources WHERE id = ?", source.id);
    });
    return source;
  }

  void set_header(const SourceRecord& source, const v1::SourceHeader& header) override {
    const std::lock_guard lock(mutex_);
    db_.transaction([&] {
      db_.run(
          "UPDATE sessions SET origin_ns = ?1 WHERE id = ?2 AND NOT EXISTS (SELECT 1 FROM "
          "sources WHERE session = ?2 AND header IS NOT NULL)",
          header.started_at_ns(), source.session);
      write_header(source.key, header);
    });
  }

  void set_end(int64_t source, const v1::SourceEnd& end) override {
    const std::lock_guard lock(mutex_);
    db_.run("UPDATE sources SET source_end = ? WHERE key = ?", blob_of(end), source);
  }

  std::optional<SourceRecord> find_source(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    return first_of(db_.select(read_source, kSelectSources + "WHERE id = ?", id));
  }

  bool was_removed(const std::string& source_id) override {
    const std::lock_guard lock(mutex_);
    return !db_.run("SELECT 1 FROM removed_sources WHERE id = ?", source_id).empty();
  }

  std::optional<SessionRecord> find_session(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    auto session = first_of(db_.select(
        read_session,
        "SELECT id, name, owner, command, origin_ns, launch FROM sessions WHERE id = ?", id));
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
    return db_.select(read_text,
                      "SELECT id FROM sessions WHERE substr(id, 1, length(?1)) = ?1 AND ?2 IN ('', "
                      "name) AND ?3 IN ('', owner) ORDER BY position DESC",
                      filter.id_prefix, filter.name, filter.owner);
  }

  std::vector<std::string> session_names() override {
    const std::lock_guard lock(mutex_);
    return db_.select(read_text, "SELECT DISTINCT name FROM sessions");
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

  void publish_segment(int64_t source, uint64_t last_sequence, int64_t kernels,
                       const std::vector<SegmentFile>& files) override {
    const std::lock_guard lock(mutex_);
    const auto last = static_cast<int64_t>(last_sequence);
    db_.transaction([&] {
      for (const SegmentFile& file : files) {
        db_.run("INSERT INTO segment_files VALUES (?, ?, ?, ?, ?)", source, file.segment, last,
                file.table, file.key);
      }
      db_.run(
          "UPDATE sources SET sealed_sequence = ?, sealed_kernels = sealed_kernels + ? WHERE key = "
          "?",
          last, kernels, source);
    });
  }

  std::vector<SegmentFile> segment_files(const std::string& session) override {
    const std::lock_guard lock(mutex_);
    const auto read = [](const Row& row) {
      return SegmentFile{row.integer(0), row.integer(1), static_cast<uint64_t>(row.integer(2)),
                         row.text(3), row.text(4)};
    };
    const std::string all =
        "SELECT source, segment, last_sequence, table_name, key FROM segment_files ";
    if (session.empty()) return db_.select(read, all + "ORDER BY segment");
    return db_.select(
        read, all + "WHERE source IN (SELECT key FROM sources WHERE session = ?) ORDER BY segment",
        session);
  }

  void add_token(const TokenRecord& token) override {
    const std::lock_guard lock(mutex_);
    db_.run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?)", token.info.id(), token.secret_hash,
            token.info.role(), token.info.user(), token.info.created_at_ns());
  }

  std::optional<v1::TokenInfo> find_token(const std::string& secret_hash) override {
    const std::lock_guard lock(mutex_);
    return first_of(db_.select(read_token, kSelectTokens + "WHERE secret_hash = ?", secret_hash));
  }

  std::vector<v1::TokenInfo> tokens() override {
    const std::lock_guard lock(mutex_);
    return db_.select(read_token, kSelectTokens + "ORDER BY created_at_ns");
  }

  bool remove_token(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    return !db_.run("DELETE FROM tokens WHERE id = ? RETURNING 1", id).empty();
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
};

}  // namespace

std::unique_ptr<Catalogue> open_sqlite_catalogue(const fs::path& path) {
  // Made by us, so that only its owner can read it.
  open_file(path, O_RDWR | O_CREAT);
  return std::make_unique<SqliteCatalogue>(path);
}

}  // namespace kernwire::server
