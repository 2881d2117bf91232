#pragma once

#include "common/schema/stored_tables.h"
#include "server/engine/held_records.h"
#include "server/engine/jobs.h"

namespace kernwire::engine {

// A timeline has allocations only if they are tensors, which is what PyTorch's `[memory]` means.
constexpr const char* kIsPyTorchTrace =
    "(SELECT bool_or(format = 'kineto') FROM snapshot.sessions)";

// A row of a result in DuckDB's own form.
class StoredRow {
 public:
  explicit StoredRow(duckdb_data_chunk chunk);

  void move_to(idx_t row) { row_ = row; }
  bool is_null(idx_t column) const { return is_null_at(vectors_[column], row_); }
  bool is_true(idx_t column) const;
  // Of a BIGINT, or the bits of a DOUBLE. NULL is Appender::kNullValue.
  int64_t integer(idx_t column) const { return integer_at(vectors_[column], row_); }
  std::string_view text(idx_t column) const {
    return is_null(column) ? "" : text_at(vectors_[column], row_);
  }
  idx_t size() const { return vectors_.size(); }

 private:
  std::vector<duckdb_vector> vectors_;
  idx_t row_ = 0;
};

// A snapshot whose stored tables hold only what an export asks for. The public tables are views of
// those, so they do too.
class Selection {
 public:
  // Throws Error if no process has one of the ranks.
  explicit Selection(const internal::ExportJob& job);

  Database& database() { return database_; }
  const v1::ExportRequest& request() const { return request_; }
  bool is_whole() const { return processes_.empty() && !has_window(); }
  // The sources that have a chosen process, in the session's order.
  const std::vector<internal::SourceData>& sources() const { return sources_; }
  // Leaves only this source's rows, so that a query opens no other's files.
  void focus(const internal::SourceData& source);

  void for_each_row(const std::string& sql, const std::function<void(const StoredRow&)>& visit);
  // Small results of our own SQL. NULL is kNullValue, or empty.
  std::vector<std::vector<int64_t>> integers(const std::string& sql);
  std::vector<std::string> texts(const std::string& sql);

 private:
  bool has_window() const { return request_.has_from_ns() || request_.has_until_ns(); }
  void choose_ranks();
  std::string overlaps_window(const std::string& start, const std::string& end) const;
  std::string chosen_rows(const schema::StoredTable& table, const std::string& rows) const;
  void narrow(const std::string& sources, const std::vector<internal::TableFile>& files);

  const v1::ExportRequest& request_;
  Database database_;
  HeldRecords unsealed_{database_};
  std::vector<internal::TableFile> files_;
  std::vector<internal::SourceData> sources_;
  std::vector<int64_t> processes_;  // empty for all
  const internal::SourceData* focus_ = nullptr;
};

// The rows of the stored tables of kernels, copies and memsets, with their GPU columns.
std::string gpu_work_sql();
// The process, start_ns and correlation of every row that a timeline shows.
std::string timed_rows_sql();

}  // namespace kernwire::engine
