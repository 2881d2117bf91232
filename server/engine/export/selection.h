#pragma once

#include "server/engine/database.h"
#include "server/engine/jobs.h"

namespace kernwire::engine {

// A snapshot whose stored tables, and so its public ones, hold only what an export asks for.
class Selection {
 public:
  // Throws Error if no process has one of the ranks.
  explicit Selection(const internal::ExportJob& job);

  Database& database() { return database_; }
  const v1::ExportRequest& request() const { return request_; }
  // Those with a chosen process, in the session's order.
  const std::vector<internal::SourceData>& sources() const { return sources_; }
  // Leaves only this source's rows, so that a query opens no other's files.
  void focus(const internal::SourceData& source);

  // Small results of our own SQL. NULL is kNullValue, or empty.
  std::vector<std::vector<int64_t>> integers(const std::string& sql);
  std::vector<std::string> texts(const std::string& sql);

 private:
  void choose_ranks();
  std::string overlaps_window(const std::string& start, const std::string& end) const;
  std::string chosen_rows(const std::string& table, const std::string& columns,
                          const std::string& rows) const;
  void narrow(const std::string& sources, const std::vector<internal::TableFile>& files);

  const v1::ExportRequest& request_;
  Database database_;
  std::vector<internal::TableFile> files_;
  std::vector<internal::SourceData> sources_;
  std::vector<int64_t> processes_;  // empty for all
};

// The rows of the stored tables of kernels, copies and memsets, with their GPU columns.
std::string gpu_work_sql();

}  // namespace kernwire::engine
