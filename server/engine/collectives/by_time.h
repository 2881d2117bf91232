#pragma once

#include "server/engine/collectives/call.h"

namespace kernwire::engine::collectives {

// Matches the calls that ran at the same time and ended together. That needs a common clock, but
// copes with groups that the trace does not name, and with missing records.
Meetings match_by_time(const Channel& channel, const Offsets& offsets);

}  // namespace kernwire::engine::collectives
