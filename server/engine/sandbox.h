#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernwire::engine {

// DuckDB's own settings do not hold a determined query: some functions write files or pass the
// memory limit in spite of them. These do, from the kernel.

void limit_memory(uint64_t bytes);

// From here on, this thread and those it starts can change no file, run no program and open no
// socket. Where the kernel has Landlock, they can read only `readable`. Throws Error.
void enter_sandbox(const std::vector<std::string>& readable);

}  // namespace kernwire::engine
