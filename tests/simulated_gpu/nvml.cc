// The part of NVML that lists GPUs and tells their health. It is declared here because the toolkit
// may lack nvml.h. Readings are invented, and differ by GPU so that a test can tell which was read.
// NVML sees every GPU, whatever CUDA_VISIBLE_DEVICES says.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/common/settings.h"

using namespace simulated_gpu;

namespace {

// nvmlReturn_t.
enum Result : int {
  kSuccess = 0,
  kUninitialised = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7
};

// nvmlDevice_t is an opaque pointer. Here it holds the GPU's index plus one.
using Device = void*;

struct Utilization {
  unsigned gpu, memory;
};
struct Memory {
  uint64_t total, free, used;
};
struct MemoryV2 {
  unsigned version;
  uint64_t total, reserved, free, used;
};
struct ProcessV1 {
  unsigned pid;
  uint64_t used_bytes;
};

constexpr int kVersionMismatch = 25;
constexpr int kSmClock = 1;
constexpr uint64_t kGibibyte = uint64_t{1} << 30;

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

template <typename Value>
Result give(Device device, Value* output, Value value) {
  if (const Result error = check(index_of(device), output)) return error;
  *output = value;
  return kSuccess;
}

// What a virtual GPU or an older driver may lack.
template <typename Value>
Result give_if_supported(Device device, Value* output, Value value) {
  return settings().faults.few_readings ? kNotSupported : give(device, output, value);
}

unsigned plus_index(Device device, unsigned base, unsigned step = 1) {
  return base + step * static_cast<unsigned>(index_of(device));
}

unsigned top_clock(int type) {
  return device_attribute(type == kSmClock ? CU_DEVICE_ATTRIBUTE_CLOCK_RATE
                                           : CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) /
         1000;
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

int nvmlDeviceGetHandleByUUID(const char* uuid, Device* device) {
  for (unsigned index = 0; index < settings().gpu_count; ++index) {
    if (device_uuid_text(index) == uuid) return nvmlDeviceGetHandleByIndex_v2(index, device);
  }
  return kNotFound;
}

int nvmlDeviceGetUtilizationRates(Device device, Utilization* percent) {
  static std::atomic<uint32_t> calls = 0;
  const uint32_t call = ++calls;
  if (call == settings().faults.health_crashes_after) std::raise(SIGSEGV);
  while (call == settings().faults.health_hangs_after) pause();
  return give(device, percent, {50, 25});
}

int nvmlDeviceGetMemoryInfo(Device device, Memory* memory) {
  return give(device, memory, {80 * kGibibyte, 77 * kGibibyte, 3 * kGibibyte});
}

int nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* memory) {
  if (memory != nullptr && memory->version != (40 | 2 << 24)) return kVersionMismatch;
  return give_if_supported(device, memory,
                           {0, 80 * kGibibyte, kGibibyte, 77 * kGibibyte, 2 * kGibibyte});
}

int nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  return give_if_supported(device, milliwatts, plus_index(device, 300'500, 1000));
}

int nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* milliwatts) {
  return give_if_supported(device, milliwatts, 700'000U);
}

int nvmlDeviceGetMaxClockInfo(Device device, int type, unsigned* megahertz) {
  return give(device, megahertz, top_clock(type));
}

int nvmlDeviceGetClockInfo(Device device, int type, unsigned* megahertz) {
  const bool is_slowed = type == kSmClock && settings().faults.throttle_reasons != 0;
  return give(device, megahertz, top_clock(type) / (is_slowed ? 2 : 1));
}

int nvmlDeviceGetTemperature(Device device, int sensor, unsigned* celsius) {
  return sensor != 0 ? kInvalidArgument : give(device, celsius, plus_index(device, 40));
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Device device, uint64_t* reasons) {
  return give<uint64_t>(device, reasons, settings().faults.throttle_reasons);
}

int nvmlDeviceGetCurrentClocksEventReasons(Device device, uint64_t* reasons) {
  return give_if_supported<uint64_t>(device, reasons, settings().faults.throttle_reasons);
}

int nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, ProcessV1* processes) {
  if (const Result error = check(index_of(device), count)) return error;
  if (settings().faults.few_readings) return kNotSupported;
  const char* path = std::getenv("SIMULATED_GPU_PROCESSES");
  std::ifstream file(path != nullptr ? path : "");
  std::vector<unsigned> pids;
  for (unsigned pid = 0; file >> pid;) pids.push_back(pid);
  if (std::exchange(*count, pids.size()) < pids.size()) return kInsufficientSize;
  for (size_t i = 0; i < pids.size(); ++i) processes[i] = {pids[i], kGibibyte};
  return kSuccess;
}

}  // extern "C"
