// Removes the `--env` values that a pool of version 1 kept, as server/store/stored_env.h describes.
#pragma once

#include "common/os/files.h"
#include "server/store/sql_database.h"

namespace kernwire::server {

// False if it must wait, since a collector that has not been upgraded goes on storing them. If the
// removal itself fails, that is only logged.
bool remove_env_from_pool(SqlDatabase& db);

// Removes them from the embedded store that `data` still has, if that was moved to the pool.
void remove_env_from_moved_store(const fs::path& data);

}  // namespace kernwire::server
