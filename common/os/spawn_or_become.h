#pragma once

#include "common/os/spawn.h"

namespace kernwire {

// Like spawn(). But if a limit leaves no descriptor or process for spawning, this process execs the
// program instead.
pid_t spawn_or_become(const SpawnOptions& options);

}  // namespace kernwire
