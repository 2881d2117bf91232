// How a segment's files are written.
#pragma once

#include <fmt/format.h>

#include "common/os/files.h"
#include "server/engine/loader.h"

namespace kernwire::engine {

constexpr uint64_t kSegmentMemoryBytes = uint64_t{2} << 30;
constexpr const char* kOutputFile = "output.kernwire";

// `select` must give the rows in the table's order.
inline void write_ordered_table(Database& database, const StoredTable& table,
                                const std::string& select, const fs::path& file) {
  // Version 2 is smaller and quicker, but encodes doubles in a way that Trino can't read.
  const int version = table.has_doubles() ? 1 : 2;
  database.execute(
      fmt::format("COPY ({}) TO {} (FORMAT parquet, PARQUET_VERSION v{}, COMPRESSION zstd, "
                  "WRITE_BLOOM_FILTER false)",
                  select, sql_text(file.native()), version));
}

inline void write_table(Database& database, const StoredTable& table, const std::string& select,
                        const fs::path& file) {
  write_ordered_table(database, table,
                      table.order.empty() ? select : select + " ORDER BY " + table.order, file);
}

}  // namespace kernwire::engine
