#include "server/pool/trino.h"

#include <map>

#include "common/os/ids.h"
#include "common/values/units.h"
#include "server/base/json_writer.h"
#include "server/query/engine.h"
#include "server/query/snapshot_facts.h"

namespace kernwire::server {
namespace {

using Value = SqlDatabase::Value;
using Rows = std::vector<SqlDatabase::Values>;

constexpr int64_t kLongestStandingLife = 60 * kSecond;
// A standing snapshot takes effect this long after it is complete. So no query sees it change
// midway, provided that Trino's clock is less than this far ahead of the catalogue's.
constexpr int64_t kNotice = 2 * kSecond;
// How long a snapshot that nobody ends stays in force, and keeps its files.
constexpr int64_t kSpare = 3600 * kSecond;
constexpr int64_t kRestsPerRenewal = 10;

Value text_or_null(const std::string& text) {
  return text.empty() ? Value(std::nullopt) : text;
}

Value number_if(bool is_set, int64_t number) {
  return is_set ? std::optional(number) : std::nullopt;
}

std::string tags_as_json(const v1::Session& session) {
  JsonWriter json;
  json.StartObject();
  for (const auto& [key, value] :
       std::map<std::string, std::string>(session.tags().begin(), session.tags().end())) {
    json.field(key, value);
  }
  json.EndObject();
  return json.take();
}

void insert_rows(SqlDatabase& db, int64_t id, const internal::QueryJob& facts,
                 const std::vector<SegmentFile>& segment_files) {
  Rows sessions;
  for (const v1::Session& each : facts.sessions()) {
    sessions.push_back({id, each.id(), text_or_null(each.name()), each.owner(),
                        text_or_null(each.job()), each.state(), each.command(),
                        each.started_at_ns(), number_if(each.has_duration_ns(), each.duration_ns()),
                        number_if(each.has_exit_code(), each.exit_code()),
                        text_or_null(each.format()), tags_as_json(each)});
  }
  Rows sources;
  Rows notes;
  std::map<int64_t, std::string> session_of_source;
  for (const internal::SourceData& each : facts.sources()) {
    session_of_source[each.key()] = each.session();
    sources.push_back({id, each.key(), each.session(), each.host(), each.position(), each.id(),
                       number_if(each.has_clock_error_ns(), each.clock_error_ns()),
                       number_if(each.has_kept_from_ns(), each.kept_from_ns())});
    for (const v1::Note& note : each.notes())
      notes.push_back({id, each.session(), note.severity(), note.code(), note.message()});
  }
  Rows files;
  for (const SegmentFile& file : segment_files) {
    if (file.table != kOutputTable)
      files.push_back({id, session_of_source.at(file.source), file.table, file.key});
  }
  db.insert("snapshot_sessions", sessions);
  db.insert("snapshot_sources", sources);
  db.insert("snapshot_notes", notes);
  db.insert("snapshot_files", files);
}

// Trino takes no semicolon, where DuckDB does.
std::string without_final_semicolon(std::string sql) {
  sql.erase(sql.find_last_not_of("; \t\r\n") + 1);
  if (sql.empty()) throw Error(ErrorCode::kInvalid, "the statement is empty. Try SHOW TABLES.");
  return sql;
}

}  // namespace

Trino::Trino(const TrinoOptions& options, Store& store, const LiveSources& live, int64_t grace_ns)
    : client_(options),
      store_(store),
      live_(live),
      standing_life_ns_(std::clamp(grace_ns, kNotice, kLongestStandingLife)),
      renewing_(kSecond, [this] { renew_standing_snapshot(); }, kRestsPerRenewal) {}

int64_t Trino::write_snapshot(const std::string& reader, int64_t from_ns, int64_t life_ns,
                              const std::vector<std::string>& session_ids) {
  // First, since from here on the caretaker spares the files.
  const int64_t id = db_.run(
                            "INSERT INTO snapshots (reader, from_ns, until_ns) VALUES (?, ?, "
                            "now_ns() + ?) RETURNING id",
                            reader, from_ns, life_ns)
                         .front();
  const Snapshot snapshot = store_.snapshot(session_ids);
  insert_rows(db_, id, describe_snapshot(snapshot, live_), snapshot.segment_files);
  return id;
}

void Trino::renew_standing_snapshot() {
  if (!db_.run("SELECT 1 FROM snapshots WHERE reader = '' AND made_at_ns > now_ns() - ?",
               standing_life_ns_)
           .empty()) {
    return;
  }
  // No user has this name, so it leaves out every private session.
  const std::vector<std::string> ids = store_.catalogue().session_ids({.viewer = "\n"});
  // Until it is whole, it is in force at no time.
  const int64_t id = write_snapshot("", INT64_MAX, 0, ids);
  db_.transaction("standing snapshot", [&] {
    const int64_t from = db_.run("SELECT now_ns() + ?", kNotice).front();
    db_.run("UPDATE snapshots SET until_ns = ?1 WHERE reader = '' AND until_ns > ?1", from);
    db_.run("UPDATE snapshots SET from_ns = ?, until_ns = ? WHERE id = ?", from, from + kSpare, id);
  });
}

// Without the access rules, any reader's SQL could read private sessions, and write to the bucket.
void Trino::require_access_rules(const std::string& user, const std::function<void()>& check) {
  try {
    client_.run(user, "SELECT 1 FROM kernwire.stored.names LIMIT 0", check, [](const auto&) {});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDenied) return;
    if (error.code() != ErrorCode::kInvalid) throw;
    throw Error(ErrorCode::kPrecondition,
                "Kernwire's tables are not in Trino at " + client_.url() +
                    ". Set it up from deploy/trino/, as docs/trino.md says. " + error.what());
  }
  throw Error(ErrorCode::kPrecondition,
              "Trino at " + client_.url() +
                  " lets anyone read kernwire.stored, private sessions too, so the collector sends "
                  "it no query. Give it the access rules of deploy/trino/.");
}

void Trino::run(const std::vector<std::string>& session_ids, const std::string& sql,
                int64_t patience_ns, const std::function<bool()>& abandoned,
                const std::function<void(const v1::TablePart&)>& on_part) {
  const std::string statement = without_final_semicolon(sql);
  const int64_t deadline = monotonic_ns() + patience_ns;
  const auto check = [&] {
    if (abandoned()) throw Error(ErrorCode::kCancelled, "it was abandoned.");
    if (monotonic_ns() > deadline) throw timeout_error(patience_ns);
  };
  const std::string user = "kernwire-" + new_source_id();
  require_access_rules(user, check);
  const std::shared_ptr<void> tidy(nullptr, [&](void*) {
    try {
      db_.run("DELETE FROM snapshots WHERE reader = ?", user);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caretaker deletes it
    }
  });
  write_snapshot(user, 0, patience_ns + kSpare, session_ids);
  client_.run(user, statement, check, on_part);
}

}  // namespace kernwire::server
