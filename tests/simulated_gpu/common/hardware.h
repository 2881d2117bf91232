// What every simulated GPU is like: the limits of a compute capability 9.0 data-centre card.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>
#include <vector>

namespace simulated_gpu {

inline constexpr char kDeviceName[] = "Simulated GPU";
inline constexpr uint64_t kDeviceMemoryBytes = uint64_t{80} << 30;

// Zero for an attribute that is not modelled, which reads as "not supported".
int device_attribute(CUdevice_attribute attribute);

CUuuid device_uuid(uint32_t physical_index);

// As NVML prints it: GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx.
std::string device_uuid_text(uint32_t physical_index);

// The physical index of each CUDA ordinal, from CUDA_VISIBLE_DEVICES.
std::vector<uint32_t> read_visible_devices();

}  // namespace simulated_gpu
