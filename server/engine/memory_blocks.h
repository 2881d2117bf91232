#pragma once

#include <string>

#include "server/engine/database.h"

namespace kernwire::engine {

// Matches frees to allocations, and finds each pool's peak. It holds one process's events at a
// time. `select` is analysis/tables/memory_blocks.sql, which describes the table that this makes.
void make_memory_blocks(Database& database, const std::string& select);

}  // namespace kernwire::engine
