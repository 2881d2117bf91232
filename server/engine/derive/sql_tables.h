#pragma once

#include "server/engine/derive/unit.h"

namespace kernwire::engine::derive {

// Makes the empty table derived.NAME of each.
std::string create_tables(const std::vector<Layout>& layouts);
// Adds a session's rows to those tables.
void append_rows(Database& database, const Session& session, const Summary& summary);

}  // namespace kernwire::engine::derive
