#pragma once

#include "server/api/access.h"
#include "server/store/store.h"

namespace kernwire::server {

// `reference` is an id, `last` or `last~N` (also when empty), a name, or a unique id prefix, tried
// in that order. Throws Error, with a suggestion where there is one.
SessionRecord look_up_session(Store& store, const Caller& caller, const std::string& reference);

// Leaves only the sources that this launch started, unless it is empty. Throws Error.
void keep_only_launch(SessionRecord& session, const std::string& launch);

}  // namespace kernwire::server
