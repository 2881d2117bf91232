#pragma once

#include "common/os/files.h"
#include "server/pool/pool_options.h"

namespace kernwire::server {

// Copies the embedded store in this folder, with its tokens, to a new pool. The store is left as it
// is, except that its journals get sealed. After a failure the pool has no session, and this can be
// run again. Throws Error.
void move_store_to_pool(const fs::path& data, const PoolOptions& options);

// Throws Error if the folder has an embedded store that a pool would leave behind.
void require_store_moved(const fs::path& data);
// Forgets that the store was moved to a pool. Call it when the embedded store is used again, since
// the pool will lack whatever is added now.
void forget_move(const fs::path& data);

}  // namespace kernwire::server
