// How a segment's files are written, by sealing and by merging.
#pragma once

#include <fmt/format.h>

#include "common/files.h"
#include "server/engine/loader.h"

namespace kernwire::engine {

constexpr uint64_t kSegmentMemoryBytes = uint64_t{2} << 30;
constexpr const char* kOutputFile = "output.kernwire";

inline void write_table(Database& database, const StoredTable& table, const std::string& select,
                        const fs::path& directory) {
  database.execute(
      fmt::format("COPY ({}{}) TO {} (FORMAT parquet, PARQUET_VERSION v2, COMPRESSION zstd, "
                  "WRITE_BLOOM_FILTER false)",
                  select, table.order.empty() ? "" : " ORDER BY " + table.order,
                  sql_text((directory / (table.name + ".parquet")).native())));
}

}  // namespace kernwire::engine
