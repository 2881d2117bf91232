// Ways to match calls that need no common clock.
#pragma once

#include "server/engine/collectives/call.h"

namespace kernwire::engine::collectives {

// Matches the calls that have the same sequence number.
Meetings match_by_sequence(const Channel& channel);

// Matches each member's first call, then each one's second, and so on. Finds nothing unless all
// have as many calls, of the same sizes.
Meetings match_by_position(const Channel& channel);

// Like match_by_position(), but a member's recording may begin some calls earlier or later than
// another's. Two lists are lined up where the sizes agree and the calls end in the same rhythm. A
// member whose list lines up nowhere is left out. `may_be_groups` says that the members seem to
// form several groups, so that a common rhythm alone proves little.
Meetings match_by_rhythm(const Channel& channel, const std::vector<Member>& members,
                         bool may_be_groups);

}  // namespace kernwire::engine::collectives
