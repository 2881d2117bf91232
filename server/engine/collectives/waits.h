// Works out who waited for whom in collectives that have been matched, and writes it in the calls.
#pragma once

#include "server/engine/collectives/call.h"

namespace kernwire::engine::collectives {

// For calls that end together. The shortest came last, whatever the clocks say. With
// `check_starts`, a call waited no longer than until the last one began, if the ends show that the
// clocks agree.
void judge_by_durations(const Meeting& meeting, bool check_starts);

// For calls that need not end together. One waited only for those that began while it ran.
void judge_by_starts(const Meeting& meeting, const Offsets& offsets);

// A member that was kept waiting comes late to its next collective. This takes that part out of the
// delay that it is blamed for. `calls` are all of the session's.
void excuse_passed_on_delays(const Meetings& meetings, const std::vector<Call>& calls);

}  // namespace kernwire::engine::collectives
