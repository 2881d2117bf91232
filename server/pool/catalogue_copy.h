#pragma once

#include "server/store/sql_database.h"

namespace kernwire::server {

// All that SQLite and PostgreSQL both keep, as it is at one moment, into a catalogue that is
// empty. Throws Error.
void copy_catalogue(SqlDatabase& from, SqlDatabase& to);

}  // namespace kernwire::server
