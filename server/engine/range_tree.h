#pragma once

#include <string>

#include "server/engine/database.h"

namespace kernwire::engine {

// Gives each range one parent and each launch one owner, even where ranges cross. `select` is
// reports/tables/range_tree.sql, which describes the tables that this makes.
void make_range_tree(Database& database, const std::string& select);

}  // namespace kernwire::engine
