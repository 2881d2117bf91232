// The driver's own list of the kernels that it ran, against which tests check a profile.
#pragma once

namespace simulated_gpu {

// Appends the line "PID NAME" to the file SIMULATED_GPU_LAUNCH_LOG, if that is set.
void log_launch(const char* kernel);

}  // namespace simulated_gpu
