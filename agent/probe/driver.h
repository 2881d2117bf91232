// What the probe asks the CUDA driver, which is loaded already whenever these are called.
// None of them may be called from InitializeInjection, where the driver is still starting.
#pragma once

#include "agent/probe/link.h"

namespace kernwire::probe {

// 0 if unknown.
int driver_version();

// Writes a DeviceRecord for each GPU that the program can see.
void report_devices(Link& link);

}  // namespace kernwire::probe
