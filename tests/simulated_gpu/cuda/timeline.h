// Gives work its place in time.
#pragma once

#include <cstdint>

#include "tests/simulated_gpu/cuda/gpu.h"

namespace simulated_gpu {

// These three need the driver's lock.
Origin origin_of(const CUstream_st& stream);
// When everything that the stream's next work must follow will have finished.
uint64_t ready_time(const CUstream_st& stream);
void occupy_until(CUstream_st& stream, uint64_t time);

// Queues the operation, moves its bytes and reports it. Returns when it will end, or 0 if the
// stream is capturing and the operation became a graph node instead.
uint64_t submit(CUstream handle, Operation operation);

// Sleeps until `deadline` and reports that as a synchronisation.
void synchronise(Wait wait, uint64_t deadline);

}  // namespace simulated_gpu
