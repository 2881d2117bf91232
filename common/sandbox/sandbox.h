#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernwire {

// Limits from the kernel, for a process that runs a user's SQL or parses a user's files. DuckDB's
// own settings do not hold a determined query: some functions write files or pass the memory limit.

void limit_memory(uint64_t bytes);

// From here on, this thread and those it starts can change no file, run no program and open no
// socket. Where the kernel has Landlock, they can read only `readable`. Throws Error.
void enter_sandbox(const std::vector<std::string>& readable);

// A stricter sandbox, which needs no Landlock. From here on, this thread and those it starts can
// only compute, start threads, and use the descriptors that they have or are sent. False if the
// kernel can't enforce that.
[[nodiscard]] bool keep_only_descriptors();

}  // namespace kernwire
