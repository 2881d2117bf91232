#pragma once

#include <map>
#include <optional>

#include "server/engine/loader.h"

namespace kernwire::engine {

// Holds records as a Loader decoded them, and lets DuckDB read them there. That costs far less
// than to copy them into its tables.
//
// In SQL, held_records(TABLE) has a stored table's rows. held_records(TABLE, source := KEY,
// file := NUMBER) has those from one of a source's journal files, unless they were sorted.
class HeldRecords {
 public:
  // At most one for a database, which must not be used once this has gone.
  explicit HeldRecords(Database& database);
  HeldRecords(const HeldRecords&) = delete;

  // For a Loader, which must not outlive this.
  Loader::TakeRecords taker();
  // Into a segment's order: by process, and then by time. It is quick, since records come almost
  // in that order. Without it they stay as they came.
  void sort();
  // Puts a view in the place of each journal.TABLE that has records here.
  void replace_journal_tables();
  void clear() { tables_.clear(); }

 private:
  using File = std::pair<int64_t, int64_t>;  // a source's key, and a number among its files
  // Rows that follow each other in one batch.
  struct Stretch {
    uint32_t batch;
    uint32_t first;
    uint32_t rows;
  };
  // As many rows as DuckDB takes at once, or fewer.
  struct Chunk {
    std::optional<File> file;
    std::vector<Stretch> stretches;
    size_t rows = 0;
  };
  struct Table {
    const StoredTable* stored = nullptr;
    std::vector<Loader::Columns> batches;
    std::vector<bool> is_constant;  // by column
    std::vector<Chunk> chunks;

    void add(File file, Loader::Columns columns);
    void append(std::optional<File> file, Stretch stretch);
    void sort();
    void read(size_t column, const Chunk& chunk, duckdb_vector vector) const;
  };
  struct Choice;
  struct Scan;

  static void bind(duckdb_bind_info info);
  static void begin_scan(duckdb_init_info info);
  static void scan(duckdb_function_info info, duckdb_data_chunk chunk);

  Database& database_;
  std::map<std::string, Table, std::less<>> tables_;
};

}  // namespace kernwire::engine
