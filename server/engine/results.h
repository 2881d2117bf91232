#pragma once

#include <map>
#include <set>

#include "server/engine/table_sender.h"

namespace kernwire::engine {

// Works out and sends a job's results, and decides by them which later statements are run.
// Everything throws Error.
class Results {
 public:
  Results(Database& database, uint64_t memory_bytes, TableSink emit)
      : database_(database), memory_bytes_(memory_bytes), emit_(std::move(emit)) {}

  // Whether to run the statement. Ask once for each statement, in order. False if its condition
  // does not hold, or if it is set-up that has already run under another condition.
  bool is_due(const internal::Statement& statement);
  void send(const internal::Statement& statement);

 private:
  bool holds(const std::string& condition);
  void note_flags(const std::string& table, const std::vector<Database::Column>& columns,
                  duckdb_data_chunk chunk);
  // Conditions on `x`, in order of time.
  std::vector<std::string> slices_of(const std::string& times);

  Database& database_;
  const uint64_t memory_bytes_;
  const TableSink emit_;
  // What a condition may name: TABLE_rows, and TABLE_COLUMN for the booleans in its first row.
  std::map<std::string, std::string> facts_;
  std::map<std::string, bool> verdicts_;
  std::set<std::string> conditional_set_up_;
};

}  // namespace kernwire::engine
