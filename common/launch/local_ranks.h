#pragma once

#include <optional>

#include "common/launch/launchers.h"

namespace kernwire {

// Lightning's rank is NODE_RANK times the number of processes on each node, plus LOCAL_RANK. No
// variable holds that number, so the rank may stay unknown on any node but the first. Empty if the
// variables can't be Lightning's.
std::optional<Launch> launch_by_local_rank(const Ancestry& ancestry);

}  // namespace kernwire
