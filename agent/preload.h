#pragma once

#include "common/files.h"
#include "common/spawn.h"

namespace kernwire::agent {

// NVTX loads the probe inside a process's first NVTX call, and a second call from a signal handler
// meanwhile waits for ever. So a program that has NVTX in it gets the probe before it starts, also
// behind a wrapper such as `env` or `sh -c`. Others are left alone: a preloaded library stops some
// programs, such as those with AddressSanitizer's shared library, from starting.
void preload_if_it_has_nvtx(SpawnOptions& program, const fs::path& probe);

}  // namespace kernwire::agent
