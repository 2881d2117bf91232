// A collector keeps only the names of a run's `--env` variables. So that `rerun` has their values,
// they stay on the user's machine, in files that only the user can read.
#pragma once

#include <string>
#include <vector>

#include "cli/run/launch.h"

namespace kernwire::cli {

// Call it once the session exists. A failure is printed, not thrown, since the program is running.
void save_env(const Settings& settings, const v1::LaunchRequest& request, const RunResult& started);

// Puts the saved --env values back into a session's launch. Then applies `given`, from `rerun
// --env`: each is KEY=VALUE, or KEY alone to take the value from our environment. Throws Error if a
// value is still missing.
void restore_env(const Settings& settings, const std::string& session,
                 const std::vector<std::string>& given, v1::LaunchRequest& launch);

void forget_env(const Settings& settings, const std::string& session);

}  // namespace kernwire::cli
