#pragma once

#include "server/engine/collectives/call.h"

namespace kernwire::engine::collectives {

// Finds the calls that belong together, and writes in them who waited for whom. A call whose peers
// are in doubt is left as it is.
void find_waits(const std::vector<Member>& members, const std::vector<Channel>& channels);

}  // namespace kernwire::engine::collectives
