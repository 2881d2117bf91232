#pragma once

#include "cli/run/launch.h"

namespace kernwire::cli {

// Runs on `run.ssh` and prints the program's output. Ctrl-C cancels the run; a dropped link does
// not. A self-test's output is left for its caller to read.
RunResult run_through_ssh(const Settings& settings, const v1::RunSpec& run,
                          const LaunchOptions& options);

// The process that a detached run leaves behind to carry its records.
constexpr const char* kCarryFlag = "--carry-ssh-run";
int carry_detached_run(const Settings& settings);

}  // namespace kernwire::cli
