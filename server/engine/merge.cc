// Each segment has its own names and shapes. Merging keeps one of each, under its lowest id, which
// stays unique since the segments that had it are replaced.
#include <fmt/format.h>

#include <algorithm>

#include "common/records/record_log.h"
#include "server/engine/jobs.h"
#include "server/engine/segment_file.h"
#include "server/engine/snapshot.h"

namespace kernwire::engine {
namespace {

using Files = std::vector<internal::TableFile>;

// Makes TABLE_ids, from each id to the one that is kept, and the view merged.TABLE.
void merge_dictionary(Database& database, const std::string& table, const std::string& id,
                      const std::string& rows) {
  database.execute(fmt::format(
      "CREATE TABLE {0}_groups AS SELECT min({1}) AS {1}, * EXCLUDE ({1}), list({1}) AS old_ids "
      "FROM ({2}) GROUP BY ALL;"
      "CREATE TABLE {0}_ids AS SELECT unnest(old_ids) AS old_id, {1} AS new_id FROM {0}_groups;"
      "CREATE VIEW merged.{0} AS SELECT * EXCLUDE (old_ids) FROM {0}_groups ORDER BY {1}",
      table, id, rows));
}

std::string with_new_ids(const std::string& rows, const std::string& column,
                         std::string_view dictionary) {
  return fmt::format(
      "SELECT r.* REPLACE (new_id AS {1}) FROM ({0}) r LEFT JOIN {2}_ids ON r.{1} = old_id", rows,
      column, dictionary);
}

void define_merged_tables(Database& database, const Files& files) {
  database.execute("CREATE SCHEMA merged");
  for (const StoredTable& table : stored_tables()) {
    std::string rows = stored_rows(table.name, files);
    for (const schema::StoredColumn& column : table.columns) {
      if (!column.dictionary.empty()) rows = with_new_ids(rows, column.name, column.dictionary);
    }
    if (table.kind == StoredTable::Kind::kDictionary) {
      merge_dictionary(database, table.name, table.columns.front().name, rows);
    } else {
      database.execute(fmt::format("CREATE VIEW merged.{} AS {}", table.name, rows));
    }
  }
}

void merge_output(const Files& files, const fs::path& directory) {
  std::optional<RecordLogWriter> output;
  for (const internal::TableFile& file : files) {
    if (file.table() != fs::path(kOutputFile).stem()) continue;
    if (!output) output.emplace(directory / kOutputFile, v1::SourceHeader());
    RecordLogReader reader(file.path());
    while (const auto batch = reader.next_batch()) output->append(*batch);
  }
}

}  // namespace

void merge(const internal::MergeJob& job) {
  Database database(kSegmentMemoryBytes);
  // Its empty tables give every column, whichever release wrote the files.
  const Loader loader(database, 0);
  const Files files = enter_folder_of_files(job.files());
  define_merged_tables(database, files);
  for (const StoredTable& table : stored_tables()) {
    if (std::ranges::count(files, table.name, &internal::TableFile::table) > 0)
      write_table(database, table, "FROM merged." + table.name,
                  fs::path(job.directory()) / (table.name + ".parquet"));
  }
  merge_output(files, job.directory());
}

}  // namespace kernwire::engine
