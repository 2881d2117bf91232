// What makes a catalogue, a bucket and some collectors one pool. Everything throws Error.
#pragma once

#include "common/os/files.h"
#include "server/pool/bucket.h"
#include "server/store/sql_database.h"

namespace kernwire::server {

// Marks a new bucket as belonging to this catalogue, and refuses a bucket that belongs to another.
// The caretaker deletes what the catalogue does not list, so with the wrong catalogue it would
// delete everything.
void pair_catalogue_with_bucket(SqlDatabase& db, Bucket& bucket);
// Tests the bucket by reading that mark, so that an idle collector learns when the bucket fails and
// when it is back. It tests writing only after a write has failed, since a bucket may keep every
// version of an object. Even then it waits until no write has failed for `quiet_ns`, so that a
// small write can't hide that large ones still fail.
void try_bucket(Bucket& bucket, int64_t quiet_ns = 30 * kSecond);

// False until a collector has started on this catalogue, or a store has been moved there.
bool has_authority(SqlDatabase& db);
// Writes the pool's certificate authority to this folder. If the pool has none yet, it adopts the
// folder's.
void share_authority(SqlDatabase& db, const fs::path& folder);

}  // namespace kernwire::server
