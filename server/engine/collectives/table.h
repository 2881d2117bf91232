#pragma once

#include "server/engine/database.h"

namespace kernwire::engine {

// Makes the table collective_waits from the rows of `select`, which is
// analysis/tables/collective_waits.sql. That file describes both.
void make_collective_waits(Database& database, const std::string& select);

}  // namespace kernwire::engine
