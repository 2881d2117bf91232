// The feeders stand in for these parts of libc, to watch and to steer the probe.
#pragma once

#include <cstdint>

namespace feeding {

// This thread's calls of malloc, and so of new, and of mmap.
extern thread_local int64_t allocations;
// Unless 0, the time by the system's clock that the probe reads on this thread, so that NVTX ranges
// get the trace's times.
extern thread_local uint64_t pretended_time;

}  // namespace feeding
