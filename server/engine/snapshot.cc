#include "server/engine/snapshot.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/os/error.h"
#include "common/records/batch_codec.h"
#include "common/schema/views.h"
#include "server/engine/kernel_kinds.h"
#include "server/engine/loader.h"

namespace kernwire::engine {
namespace {

const std::map<std::string, std::string> kScripts = {
#include "scripts.inc"
};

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
      "  exit_code BIGINT, format VARCHAR);"
      "CREATE TABLE snapshot.tags (session VARCHAR, key VARCHAR, value VARCHAR);"
      "CREATE TABLE snapshot.sources (source BIGINT, session VARCHAR, host VARCHAR,"
      "  position BIGINT, source_id VARCHAR, clock_error_ns BIGINT, kept_from_ns BIGINT);"
      "CREATE TABLE snapshot.notes (session VARCHAR, severity VARCHAR, code VARCHAR,"
      "  message VARCHAR)");
  Appender sessions(database, "snapshot", "sessions");
  Appender tags(database, "snapshot", "tags");
  Appender sources(database, "snapshot", "sources");
  Appender notes(database, "snapshot", "notes");
  for (const v1::Session& session : job.sessions()) {
    sessions.add_row(
        session.id(), unless_empty(session.name()), session.owner(), unless_empty(session.job()),
        session.state(), session.command(), session.started_at_ns(),
        session.has_duration_ns() ? std::optional(session.duration_ns()) : std::nullopt,
        session.has_exit_code() ? std::optional<int64_t>(session.exit_code()) : std::nullopt,
        unless_empty(session.format()));
    for (const auto& [key, value] : session.tags()) tags.add_row(session.id(), key, value);
  }
  for (const internal::SourceData& source : job.sources()) {
    sources.add_row(
        source.key(), source.session(), source.host(), source.position(), source.id(),
        source.has_clock_error_ns() ? std::optional(source.clock_error_ns()) : std::nullopt,
        source.has_kept_from_ns() ? std::optional(source.kept_from_ns()) : std::nullopt);
    for (const v1::Note& note : source.notes())
      notes.add_row(source.session(), note.severity(), note.code(), note.message());
  }
  for (Appender* appender : {&sessions, &tags, &sources, &notes}) appender->flush();
}

std::vector<std::string> paths_of(const std::string& table,
                                  const std::vector<internal::TableFile>& files) {
  std::vector<std::string> paths;
  for (const internal::TableFile& file : files) {
    if (file.table() == table) paths.push_back(file.path());
  }
  return paths;
}

}  // namespace

// DuckDB reads [, * and ? in a path as a pattern, and the data folder's name may have them. So it
// gets paths from the deepest folder that holds all the files, where we chose every name.
std::vector<internal::TableFile> enter_folder_of_files(
    const google::protobuf::RepeatedPtrField<internal::TableFile>& given) {
  std::vector<internal::TableFile> files(given.begin(), given.end());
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

// Columns go by name, so a segment from before a column was added reads as NULL there.
std::string rows_of_files(const std::string& table, const std::vector<std::string>& paths) {
  std::vector<std::string> quoted, columns;
  std::ranges::transform(paths, std::back_inserter(quoted), sql_text);
  for (const schema::StoredColumn& column : stored_table(table).columns) {
    columns.push_back(fmt::format("'{0}': {{name: '{0}', type: '{1}', default_value: NULL}}",
                                  column.name, schema::sql_type(column.type)));
  }
  return fmt::format("read_parquet([{}], hive_partitioning = false, schema = MAP {{{}}})",
                     fmt::join(quoted, ", "), fmt::join(columns, ", "));
}

std::string stored_rows(const std::string& table, const std::vector<internal::TableFile>& files) {
  std::vector<std::string> paths = paths_of(table, files);
  if (paths.empty()) return "FROM journal." + table;
  std::ranges::transform(paths, paths.begin(), sql_text);
  return fmt::format(
      "FROM journal.{} UNION ALL BY NAME FROM read_parquet([{}], hive_partitioning = false, "
      "union_by_name = true)",
      table, fmt::join(paths, ", "));
}

std::vector<internal::TableFile> open_snapshot(Database& database, HeldRecords& records,
                                               const internal::QueryJob& job) {
  reuse_memory_between_batches();
  Loader loader(database, kFirstJournalId, records.taker());
  loader.use_spare_core();
  for (const internal::SourceData& source : job.sources()) loader.load(source);
  const std::vector<std::string> unsealed = loader.finish();
  records.replace_journal_tables();
  describe_snapshot(database, job);
  std::vector<internal::TableFile> files = enter_folder_of_files(job.files());
  std::string sql =
      "SET TimeZone = 'UTC'; SET parquet_metadata_cache = true; SET enable_external_file_cache = "
      "false;"
      "CREATE SCHEMA stored;";
  for (const StoredTable& table : stored_tables()) {
    std::vector<std::string> parts;
    const std::vector<std::string> paths = paths_of(table.name, files);
    if (paths.empty() || std::ranges::count(unsealed, table.name) > 0)
      parts.push_back("journal." + table.name);
    if (!paths.empty()) parts.push_back(rows_of_files(table.name, paths));
    sql += fmt::format("CREATE VIEW stored.{} AS FROM {};", table.name,
                       fmt::join(parts, " UNION ALL FROM "));
  }
  database.execute(sql);
  define_kernel_kinds(database);
  define_marked_kernels(database, job);
  database.execute(kScripts.at("occupancy") + kScripts.at("public_tables") +
                   schema::duckdb_views());
  database.execute(kScripts.at("nsys_macros"));
  return files;
}

}  // namespace kernwire::engine
