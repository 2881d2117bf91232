#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "server/engine/jobs.h"
#include "server/engine/loader.h"
#include "server/engine/sandbox.h"

namespace kernwire::engine {
namespace {

const std::map<std::string, std::string> kScripts = {
#include "scripts.inc"
};

constexpr size_t kPartBytes = 256 << 10;
constexpr size_t kMaxRowBytes = 16 << 20;
// Below every segment's ids.
constexpr int64_t kFirstJournalId = 0;

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

void describe_snapshot(Database& database, const internal::QueryJob& job) {
  database.execute(
      "CREATE SCHEMA snapshot;"
      "CREATE TABLE snapshot.sessions (session VARCHAR, name VARCHAR, owner VARCHAR, job VARCHAR,"
      "  state VARCHAR, command VARCHAR, started_at_ns BIGINT, duration_ns BIGINT,"
      "  exit_code BIGINT);"
      "CREATE TABLE snapshot.tags (session VARCHAR, key VARCHAR, value VARCHAR);"
      "CREATE TABLE snapshot.sources (source BIGINT, session VARCHAR, host VARCHAR,"
      "  position BIGINT)");
  Appender sessions(database, "snapshot", "sessions");
  Appender tags(database, "snapshot", "tags");
  Appender sources(database, "snapshot", "sources");
  for (const v1::Session& session : job.sessions()) {
    sessions.add_row(
        session.id(), unless_empty(session.name()), session.owner(), unless_empty(session.job()),
        session.state(), session.command(), session.started_at_ns(),
        session.has_duration_ns() ? std::optional(session.duration_ns()) : std::nullopt,
        session.has_exit_code() ? std::optional<int64_t>(session.exit_code()) : std::nullopt);
    for (const auto& [key, value] : session.tags()) tags.add_row(session.id(), key, value);
  }
  for (const internal::SourceData& source : job.sources()) {
    sources.add_row(source.key(), source.session(), source.host(), source.position());
  }
  for (Appender* appender : {&sessions, &tags, &sources}) appender->flush();
}

// DuckDB reads [, * and ? in a path as a pattern, and the data folder's name may have them. So it
// gets paths from the deepest folder that holds all the files, where we chose every name.
std::vector<internal::TableFile> enter_folder_of_files(const internal::QueryJob& job) {
  std::vector<internal::TableFile> files(job.files().begin(), job.files().end());
  if (files.empty()) return files;
  std::string folder = files.front().path();
  for (const internal::TableFile& file : files) {
    folder.erase(std::ranges::mismatch(folder, file.path()).in1, folder.end());
  }
  folder.erase(folder.rfind('/') + 1);
  if (chdir(folder.c_str()) != 0) throw_errno("cannot enter " + folder);
  for (internal::TableFile& file : files) file.mutable_path()->erase(0, folder.size());
  return files;
}

// Each stored table is its journal rows and its segments. Columns go by name, so a segment from
// before a column was added reads as NULL there.
std::string stored_views(const std::vector<internal::TableFile>& files) {
  std::map<std::string, std::vector<std::string>> paths;
  for (const internal::TableFile& file : files)
    paths[file.table()].push_back(sql_text(file.path()));
  std::string sql = "CREATE SCHEMA stored;";
  for (const StoredTable& table : stored_tables()) {
    sql += fmt::format("CREATE VIEW stored.{0} AS FROM journal.{0}", table.name);
    if (paths.contains(table.name)) {
      sql += fmt::format(
          " UNION ALL BY NAME FROM read_parquet([{}], hive_partitioning = false, "
          "union_by_name = true)",
          fmt::join(paths[table.name], ", "));
    }
    sql += ";";
  }
  return sql;
}

void set_value(v1::Value& value, duckdb_type type, std::string_view text) {
  double real = 0;
  switch (type) {
    case DUCKDB_TYPE_BOOLEAN:
      return value.set_boolean(text == "true");
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DOUBLE:
      std::from_chars(text.begin(), text.end(), real);
      return value.set_real(real);
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_DECIMAL:
      if (const auto integer = parse_integer(text)) return value.set_integer(*integer);
      // DuckDB writes a decimal with no whole digits as .5 or -.5.
      value.set_decimal(std::string(text));
      if (const size_t at = text.starts_with('-') ? 1 : 0; text[at] == '.')
        value.mutable_decimal()->insert(at, 1, '0');
      return;
    default:
      return value.set_text(valid_utf8(text));
  }
}

void run_statement(Database& database, const internal::Statement& statement,
                   const std::function<void(v1::TablePart&)>& emit) {
  v1::TablePart part;
  std::vector<Database::Column> columns;
  size_t bytes = 0;
  uint64_t rows = 0;
  const auto on_columns = [&](const std::vector<Database::Column>& found) {
    columns = found;
    part.set_name(statement.name());
    for (const Database::Column& column : columns) part.add_columns(valid_utf8(column.name));
  };
  database.select(statement.sql(), on_columns, [&](const Database::Row& texts) {
    size_t row_bytes = 0;
    v1::Row& row = *part.add_rows();
    for (size_t i = 0; i < texts.size(); ++i) {
      v1::Value& value = *row.add_values();
      row_bytes += sizeof(int64_t) + texts[i].value_or("").size();
      if (row_bytes > kMaxRowBytes) {
        throw Error(ErrorCode::kInvalid, "a row of the result is larger than the limit of 16 MiB.");
      }
      if (texts[i]) set_value(value, columns[i].type, *texts[i]);
    }
    bytes += row_bytes;
    if (bytes >= kPartBytes) {
      emit(part);
      part.Clear();
      bytes = 0;
    }
    return ++rows != statement.limit();
  });
  emit(part);
}

}  // namespace

void query(const internal::QueryJob& job, const std::function<void(v1::TablePart&)>& emit) {
  limit_memory(job.memory_bytes());
  Database database(job.memory_bytes());
  Loader loader(database, kFirstJournalId);
  for (const internal::SourceData& source : job.sources()) loader.load(source);
  loader.finish();
  describe_snapshot(database, job);
  const std::vector<internal::TableFile> files = enter_folder_of_files(job);
  database.execute(stored_views(files) + kScripts.at("public_tables"));

  std::vector<std::string> readable;
  std::vector<std::string> allowed;
  for (const internal::TableFile& file : files) {
    readable.push_back(file.path());
    allowed.push_back(sql_text(file.path()));
  }
  database.execute("SET TimeZone = 'UTC'");
  enter_sandbox(readable);
  database.use_all_cores();
  database.execute(fmt::format(
      "SET allowed_paths = [{}]; SET enable_external_access = false; SET lock_configuration = true",
      fmt::join(allowed, ", ")));
  for (const internal::Statement& statement : job.statements())
    run_statement(database, statement, emit);
}

}  // namespace kernwire::engine
