#pragma once

#include "kernwire/v1/export.pb.h"
#include "server/engine/database.h"

namespace kernwire::engine {

// Adds rows `first` to `end` to an empty column that has its type. The vector must be the BIGINT,
// BOOLEAN, DOUBLE or VARCHAR that goes with it. Returns how many bytes of text were added.
size_t fill_column(v1::Column& column, duckdb_vector vector, idx_t first, idx_t end);

}  // namespace kernwire::engine
