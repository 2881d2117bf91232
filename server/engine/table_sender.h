#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine {

using TableSink = std::function<void(v1::TablePart&)>;

// Sends one statement's result in parts, as far as its limit. Everything throws Error.
class TableSender {
 public:
  TableSender(const internal::Statement& statement, const std::vector<Database::Column>& columns,
              TableSink emit);

  // A SELECT of the same rows, in the types that add() takes.
  const std::string& sql() const { return sql_; }

  void add(duckdb_data_chunk chunk);
  // `has_seen_all` is false if the result was not read to its end.
  void finish(bool has_seen_all);

  // Includes the rows past the limit.
  uint64_t rows_seen() const { return rows_seen_; }

 private:
  void add_part(duckdb_data_chunk chunk, idx_t first, idx_t end);

  const internal::Statement& statement_;
  const TableSink emit_;
  std::string sql_;
  std::vector<v1::Column::Type> types_;
  // Held back, so that a small result is one part.
  v1::TablePart part_;
  uint64_t rows_seen_ = 0;
};

}  // namespace kernwire::engine
