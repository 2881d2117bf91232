#pragma once

#include <map>

#include "server/engine/loader.h"

namespace kernwire::engine {

// Holds a segment's records as a Loader decoded them, and shows them to DuckDB in the segment's
// order: by process, and then by time. That costs far less than to copy them into tables and sort
// them there, since they come almost in order.
class SortedRecords {
 public:
  // At most one for a database, which must not be used once this has gone.
  explicit SortedRecords(Database& database);
  SortedRecords(const SortedRecords&) = delete;

  void add(std::string_view table, Loader::Columns columns);
  // Puts a view in the place of each journal.TABLE that has records here, and returns their names.
  std::vector<std::string> replace_journal_tables();
  void clear() { tables_.clear(); }

 private:
  // Rows that follow each other in one batch.
  struct Stretch {
    uint32_t batch;
    uint32_t first;
    uint32_t rows;
  };
  struct Table {
    std::vector<Database::Column> columns;
    std::vector<Loader::Columns> batches;
    std::vector<bool> is_constant;             // by column
    std::vector<std::vector<Stretch>> chunks;  // in order, each with as many rows as DuckDB takes

    void sort();
    void read(size_t column, const std::vector<Stretch>& chunk, size_t rows,
              duckdb_vector vector) const;
  };
  struct Scan;

  static void bind(duckdb_bind_info info);
  static void begin_scan(duckdb_init_info info);
  static void scan(duckdb_function_info info, duckdb_data_chunk chunk);

  Database& database_;
  std::map<std::string, Table, std::less<>> tables_;
};

}  // namespace kernwire::engine
