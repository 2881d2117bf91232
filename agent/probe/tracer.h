// CUDA tracing through CUPTI, begun by the driver's call to InitializeInjection. What is declared
// here does nothing in a process that has not initialised CUDA.
#pragma once

#include <cstdint>
#include <optional>

namespace kernwire::probe {

// The calling thread is about to enter a capture range: what it launches next must be traced.
void trace_for_capture_range();

// CUPTI's number for a CUstream or cudaStream_t.
std::optional<uint32_t> stream_id(void* stream);

}  // namespace kernwire::probe
