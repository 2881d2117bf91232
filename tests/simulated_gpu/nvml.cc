// The part of NVML that lists GPUs. It is declared here because the toolkit may lack nvml.h.
// NVML sees every GPU, whatever CUDA_VISIBLE_DEVICES says.
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string>

#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/common/settings.h"

using namespace simulated_gpu;

namespace {

// nvmlReturn_t.
enum Result : int { kSuccess = 0, kUninitialised = 1, kInvalidArgument = 2, kInsufficientSize = 7 };

// nvmlDevice_t is an opaque pointer. Here it holds the GPU's index plus one.
using Device = void*;

std::atomic<int> users = 0;

uintptr_t index_of(Device device) {
  return reinterpret_cast<uintptr_t>(device) - 1;
}

Result check(uintptr_t index, const void* output) {
  if (users == 0) return kUninitialised;
  return index < settings().gpu_count && output != nullptr ? kSuccess : kInvalidArgument;
}

Result copy_text(const std::string& text, char* output, unsigned size) {
  if (text.size() >= size) return kInsufficientSize;
  std::memcpy(output, text.c_str(), text.size() + 1);
  return kSuccess;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  ++users;
  return kSuccess;
}

int nvmlShutdown() {
  if (users == 0) return kUninitialised;
  --users;
  return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  if (users == 0) return kUninitialised;
  if (count == nullptr) return kInvalidArgument;
  *count = settings().gpu_count;
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  if (const Result error = check(index, device)) return error;
  *device = reinterpret_cast<Device>(uintptr_t{index} + 1);
  return kSuccess;
}

int nvmlDeviceGetUUID(Device device, char* uuid, unsigned size) {
  if (const Result error = check(index_of(device), uuid)) return error;
  return copy_text(device_uuid_text(index_of(device)), uuid, size);
}

int nvmlDeviceGetName(Device device, char* name, unsigned size) {
  if (const Result error = check(index_of(device), name)) return error;
  return copy_text(kDeviceName, name, size);
}

int nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  if (const Result error = check(index_of(device), major)) return error;
  if (minor == nullptr) return kInvalidArgument;
  *major = device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  *minor = device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  return kSuccess;
}

}  // extern "C"
