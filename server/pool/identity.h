// What makes a catalogue, a bucket and some collectors one pool. Everything throws Error.
#pragma once

#include "common/files.h"
#include "server/pool/bucket.h"
#include "server/store/sql_database.h"

namespace kernwire::server {

// Marks a new bucket as this catalogue's, and refuses any other. The caretaker deletes what the
// catalogue does not list, which with the wrong one would be everything.
void pair_catalogue_with_bucket(SqlDatabase& db, Bucket& bucket);

// False until a collector has started on this catalogue, or a store has been moved there.
bool has_authority(SqlDatabase& db);
// Writes the pool's certificate authority to this folder. If it has none, it takes the folder's.
void share_authority(SqlDatabase& db, const fs::path& folder);

}  // namespace kernwire::server
