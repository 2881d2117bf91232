#pragma once

#include <memory>

#include "cli/ssh/remote_shell.h"

namespace kernwire::cli {

// Copies the agent and the probe to that host unless it has this build, and starts the agent,
// which then waits for a plan on the shell's socket. Throws Error.
std::unique_ptr<RemoteShell> start_remote_agent(const std::string& destination,
                                                const Environment& environment,
                                                RemoteShell::Options options);

}  // namespace kernwire::cli
