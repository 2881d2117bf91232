#pragma once

#include "kernwire/internal/engine.pb.h"
#include "server/fleet/live_sources.h"
#include "server/store/store.h"

namespace kernwire::server {

// Everything that an engine needs to know about a snapshot, except its segments' files.
internal::QueryJob describe_snapshot(const Snapshot& snapshot, const LiveSources& live);

}  // namespace kernwire::server
