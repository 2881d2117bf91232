#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/store/store.h"

namespace kernwire::server {

// Says how each source begins and ends in a recording of the snapshot's one session.
void add_source_frames(internal::ExportJob& job, const Snapshot& snapshot);

}  // namespace kernwire::server
