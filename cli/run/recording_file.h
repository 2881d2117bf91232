// The file that `run -o` writes.
#pragma once

#include <cstdint>
#include <string>

#include "common/os/files.h"

namespace kernwire::cli {

// Returns the path to write, after making sure that nothing is there. `output` is a file, or a
// folder in which each task gets its own file. It removes only an earlier recording. Throws
// UsageError.
fs::path clear_recording_path(const fs::path& output, const std::string& session,
                              const std::string& source);

// Counts the kernels in as much of the recording as can be read.
int64_t count_kernels(const fs::path& recording);

}  // namespace kernwire::cli
