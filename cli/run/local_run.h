#pragma once

#include "cli/run/launch.h"

namespace kernwire::cli {

// Runs the program on this host, under a foreground agent. Whatever fails in Kernwire, the program
// runs to its end and the result has the program's status. A self-test's output is kept, like a
// detached run's.
RunResult run_locally(const Settings& settings, const v1::RunSpec& run,
                      const LaunchOptions& options);

}  // namespace kernwire::cli
