#include "server/engine/export/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/rank_list.h"
#include "server/engine/loader.h"
#include "server/engine/snapshot.h"

namespace kernwire::engine {

std::string gpu_work_sql() {
  return fmt::format(
      "(SELECT {0} FROM stored.kernels UNION ALL SELECT {0} FROM stored.memcpys"
      " UNION ALL SELECT {0} FROM stored.memsets)",
      "process, device, context, correlation, start_ns");
}

std::string timed_rows_sql() {
  return fmt::format(
      "(SELECT {0} FROM {1} UNION ALL SELECT {0} FROM stored.syncs"
      " UNION ALL SELECT {0} FROM stored.api_calls"
      " UNION ALL SELECT process, start_ns, NULL FROM stored.ranges"
      " UNION ALL SELECT process, time_ns, NULL FROM stored.marks"
      " UNION ALL SELECT process, time_ns, NULL FROM stored.allocations WHERE {2})",
      "process, start_ns, correlation", gpu_work_sql(), kIsPyTorchTrace);
}

StoredRow::StoredRow(duckdb_data_chunk chunk) {
  for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(chunk); ++i)
    vectors_.push_back(duckdb_data_chunk_get_vector(chunk, i));
}

bool StoredRow::is_true(idx_t column) const {
  return !is_null(column) && static_cast<bool*>(duckdb_vector_get_data(vectors_[column]))[row_];
}

Selection::Selection(const internal::ExportJob& job)
    : request_(job.request()),
      database_(job.snapshot().memory_bytes()),
      files_(open_snapshot(database_, unsealed_, job.snapshot())),
      sources_(job.snapshot().sources().begin(), job.snapshot().sources().end()) {
  // The external file cache would keep all that is read, up to the memory limit.
  database_.execute("SET enable_external_file_cache = false; SET parquet_metadata_cache = true");
  if (!request_.ranks().empty()) choose_ranks();
  if (!is_whole()) narrow("source IN (SELECT source FROM snapshot.sources)", files_);
}

void Selection::choose_ranks() {
  RankList wanted;
  for (const v1::RankRange& range : request_.ranks()) wanted.add(range.first(), range.last());
  RankList present;
  std::set<int64_t> keys;
  for (const auto& row :
       integers("SELECT source, process, rank FROM snapshot.ranks WHERE rank >= 0 ORDER BY rank")) {
    present.add(row[2], row[2]);
    if (!wanted.contains(row[2])) continue;
    keys.insert(row[0]);
    processes_.push_back(row[1]);
  }
  if (processes_.empty()) {
    throw Error(
        ErrorCode::kInvalid,
        present.ranges().empty()
            ? "no process of this session has a rank. Leave out --ranks."
            : "the session has none of those ranks. Its ranks are: " + present.text() + ".");
  }
  std::erase_if(sources_, [&](const auto& source) { return !keys.contains(source.key()); });
  database_.execute(
      fmt::format("DELETE FROM snapshot.sources WHERE source NOT IN ({})", fmt::join(keys, ", ")));
}

// `end` is NULL for a row that has no end.
std::string Selection::overlaps_window(const std::string& start, const std::string& end) const {
  std::string sql = "true";
  if (request_.has_until_ns()) sql += fmt::format(" AND {} < {}", start, request_.until_ns());
  if (request_.has_from_ns()) {
    sql += fmt::format(" AND ({0} >= {2} OR {0} IS NOT NULL AND coalesce({1} > {2}, true))", start,
                       end, request_.from_ns());
  }
  return sql;
}

std::string Selection::chosen_rows(const StoredTable& table, const std::string& rows) const {
  if (!has_window()) return rows;
  const auto has = [&](std::string_view column) { return table.column(column) != nullptr; };
  // These are cut to the window, or the time left out would read as idle.
  if (table.name == "windows") {
    return fmt::format(
        "SELECT * REPLACE (greatest(start_ns, {}) AS start_ns,"
        "  CASE WHEN end_ns IS NOT NULL THEN least(end_ns, {}) END AS end_ns)"
        "FROM (SELECT source, max(version) AS version, process, start_ns, max(end_ns) AS end_ns"
        "  FROM ({}) GROUP BY ALL) WHERE {}",
        request_.has_from_ns() ? request_.from_ns() : -INT64_MAX,
        request_.has_until_ns() ? request_.until_ns() : INT64_MAX, rows,
        overlaps_window("start_ns", "end_ns"));
  }
  if (has("duration_ns")) {
    return rows + " AND " +
           overlaps_window("start_ns",
                           "CASE WHEN NOT unfinished THEN start_ns + coalesce(duration_ns, 0) END");
  }
  const std::string in_window = overlaps_window("time_ns", "time_ns");
  // A kernel that began before the window keeps its counters.
  if (table.name == "counters") {
    return fmt::format(
        "FROM ({}) c WHERE {} OR EXISTS (FROM stored.kernels k"
        "  WHERE k.process = c.process AND k.correlation = c.correlation)",
        rows, in_window);
  }
  return has("time_ns") ? rows + " AND " + in_window : rows;
}

void Selection::narrow(const std::string& sources, const std::vector<internal::TableFile>& files) {
  std::string sql;
  for (const StoredTable& table : stored_tables()) {
    std::string rows = stored_rows(table.name, files);
    if (table.kind != StoredTable::Kind::kDictionary) {
      rows = fmt::format("FROM ({}) WHERE {}", rows, sources);
      if (!processes_.empty() && table.column("process") != nullptr) {
        rows +=
            fmt::format(" AND (process IS NULL OR process IN ({}))", fmt::join(processes_, ", "));
      }
      rows = chosen_rows(table, rows);
    }
    sql += fmt::format("CREATE OR REPLACE VIEW stored.{} AS {};", table.name, rows);
  }
  database_.execute(sql);
}

void Selection::focus(const internal::SourceData& source) {
  if (sources_.size() == 1 && processes_.empty()) return;
  if (std::exchange(focus_, &source) == &source) return;
  std::vector<internal::TableFile> files;
  std::ranges::copy_if(files_, std::back_inserter(files),
                       [&](const auto& file) { return file.source() == source.key(); });
  narrow(fmt::format("source = {}", source.key()), files);
}

void Selection::for_each_row(const std::string& sql,
                             const std::function<void(const StoredRow&)>& visit) {
  database_.stream(sql, [&](const auto&, duckdb_data_chunk chunk) {
    StoredRow row(chunk);
    for (idx_t at = 0; at < duckdb_data_chunk_get_size(chunk); ++at) {
      row.move_to(at);
      visit(row);
    }
  });
}

std::vector<std::vector<int64_t>> Selection::integers(const std::string& sql) {
  std::vector<std::vector<int64_t>> rows;
  for_each_row("SELECT COLUMNS(*)::BIGINT FROM (" + sql + ")", [&](const StoredRow& row) {
    std::vector<int64_t>& values = rows.emplace_back();
    for (idx_t i = 0; i < row.size(); ++i) values.push_back(row.integer(i));
  });
  return rows;
}

std::vector<std::string> Selection::texts(const std::string& sql) {
  std::vector<std::string> values;
  for_each_row(sql, [&](const StoredRow& row) { values.emplace_back(row.text(0)); });
  return values;
}

}  // namespace kernwire::engine
