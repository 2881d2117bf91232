// The clock that a client may give CUPTI in place of its own, as torch.profiler does.
#pragma once

#include <cupti.h>

namespace simulated_gpu {

// Changes a new record's times to the client's clock, if it has given one.
void use_client_clock(CUpti_Activity* record);

}  // namespace simulated_gpu
