#pragma once

#include "agent/delivery/spool.h"
#include "kernwire/internal/foreground.pb.h"

namespace kernwire::agent {

// Leaves the cause of an agent's failure in its spool, for the note that recovery writes.
void leave_last_words(const internal::Plan& plan, const std::string& cause);

// Saves a spool that could not be uploaded as a recording in the working directory. If that fails,
// the spool stays where it is. Returns the note that tells the user what to do.
v1::Note keep_undelivered(Spool& spool, const std::string& failure);

// Ends and delivers the spools of dead agents. The outcome is that of the plan's own source.
internal::Outcome recover_spools(const internal::Plan& plan);

}  // namespace kernwire::agent
