#pragma once

#include "cli/run/launch.h"

namespace kernwire::cli {

// Runs the program on this host, under a foreground agent. Whatever fails on our side, it runs to
// its end and the result has its own status. A self-test's output is kept, as a detached run's is.
RunResult run_locally(const Settings& settings, const v1::RunSpec& run,
                      const LaunchOptions& options);

}  // namespace kernwire::cli
