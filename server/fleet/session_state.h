#pragma once

#include "server/fleet/live_sources.h"
#include "server/store/catalogue.h"

namespace kernwire::server {

// `launch` is a launch's id, or one source's.
bool is_of_launch(const SourceRecord& source, const std::string& launch);

// The public view of a session, with its state worked out from its sources.
v1::Session describe_session(const SessionRecord& record, const LiveSources& live);

}  // namespace kernwire::server
