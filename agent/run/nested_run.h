#pragma once

#include "common/os/host.h"

namespace kernwire::agent {

// If this run is inside another, we take the program's records away from the outer run's agent.
// This tells that agent.
void tell_outer_run(const Environment& inherited);

}  // namespace kernwire::agent
