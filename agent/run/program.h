// How a run's program is started: its arguments, user, folder and environment.
#pragma once

#include "common/os/spawn.h"
#include "kernwire/internal/foreground.pb.h"

namespace kernwire::agent {

// Sets everything except the probe and the standard streams. Throws Error.
SpawnOptions program_options(const internal::Plan& plan, const fs::path& helper);

// Makes CUDA and NVTX load the probe, and the probe find us.
void inject_probe(Environment& environment, const fs::path& entry, const fs::path& socket);

// Makes each Python start with the sitecustomize in this folder, and then with the user's own.
void inject_python_hooks(Environment& environment, const fs::path& folder);

v1::SourceHeader source_header(const internal::Plan& plan, const SpawnOptions& program);

}  // namespace kernwire::agent
