// A second CUPTI client inside the program that, like torch.profiler, registers its buffer
// callbacks although it could not subscribe.
#pragma once

#include "tests/simulated_gpu/cupti/buffers.h"

namespace simulated_gpu {

// Takes over the callbacks, and swallows the first client's outstanding buffers.
void start_rival(Buffers& buffers);

// Leaves its own outstanding buffers to be completed to the first client.
void stop_rival(Buffers& buffers);

}  // namespace simulated_gpu
