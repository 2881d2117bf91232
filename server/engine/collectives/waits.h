// Works out who waited for whom in collectives that have been matched, and writes it in the calls.
#pragma once

#include "server/engine/collectives/call.h"

namespace kernwire::engine::collectives {

// For calls that end together: the shortest call is the one that came last, whatever the clocks
// say. With `check_starts`, and if the ends show that the clocks agree, a call's wait is limited to
// the time until the last call began.
void judge_by_durations(const Meeting& meeting, bool check_starts);

// For calls that need not end together. A call waited only for the calls that began while it ran.
void judge_by_starts(const Meeting& meeting, const Offsets& offsets);

// A member that was kept waiting comes late to its next collective. This takes that part out of the
// delay that it is blamed for. `calls` are all of the session's.
void excuse_passed_on_delays(const Meetings& meetings, size_t member_count);

}  // namespace kernwire::engine::collectives
