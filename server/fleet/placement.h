// Where a launch runs, and what each of its agents is told.
#pragma once

#include "server/fleet/fleet.h"

namespace kernwire::server {

// Picks the agents for a launch, in the order of their ranks. A name picks that agent, and
// LABEL=VALUE picks idle agents that let `user` launch. Throws Error, which says which agents there
// are.
std::vector<Fleet::Member> choose_agents(const std::vector<Fleet::Member>& members,
                                         const v1::LaunchRequest& request, const std::string& user,
                                         bool is_admin);

// The run, with the variables by which the programs of several agents find each other.
v1::RunSpec run_for_rank(const v1::LaunchRequest& request, const std::vector<Fleet::Member>& chosen,
                         size_t rank);

}  // namespace kernwire::server
