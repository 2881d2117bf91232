// What the probe asks the CUDA driver, which is loaded already whenever these are called.
#pragma once

#include "agent/probe/link.h"

namespace kernwire::probe {

// Call this from InitializeInjection. The probe's thread must never wait for the loader's lock,
// which a program holds for as long as a plugin's constructor uses CUDA.
void find_driver();

// The rest may be called only afterwards, since the driver is still starting then.

// 0 if unknown.
int driver_version();

// Writes the driver's version, and a DeviceRecord for each GPU that the program can see.
void report_devices(Link& link);

}  // namespace kernwire::probe
