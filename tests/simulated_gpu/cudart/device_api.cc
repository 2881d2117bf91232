// Runtime entry points: devices, errors and profiler control.
#include <cstdio>
#include <utility>

#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/cudart/runtime.h"

// cudaProfiler.h comes in a separate package, which a toolkit may lack.
extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();

using namespace simulated_gpu;

namespace {

void fill_properties(cudaDeviceProp& device) {
  const auto get = device_attribute;
  std::snprintf(device.name, sizeof(device.name), "%s", kDeviceName);
  device.totalGlobalMem = kDeviceMemoryBytes;
  device.major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  device.minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.multiProcessorCount = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.warpSize = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  device.maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  device.maxThreadsPerMultiProcessor = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  device.maxBlocksPerMultiProcessor = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  for (int axis = 0; axis < 3; ++axis) {
    device.maxThreadsDim[axis] =
        get(static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis));
    device.maxGridSize[axis] =
        get(static_cast<CUdevice_attribute>(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis));
  }
  device.regsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  device.regsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  device.sharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  device.sharedMemPerBlockOptin = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  device.sharedMemPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  device.reservedSharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  device.totalConstMem = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  device.l2CacheSize = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  device.memoryBusWidth = get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  device.asyncEngineCount = get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  device.concurrentKernels = get(CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS);
  device.unifiedAddressing = get(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING);
  device.managedMemory = get(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
}

}  // namespace

extern "C" {

const char* cudaGetErrorName(cudaError_t error) {
  const char* name = runtime_result_name(error);
  return name == nullptr ? "unrecognized error code" : name;
}

const char* cudaGetErrorString(cudaError_t error) {
  return cudaGetErrorName(error);
}

cudaError_t cudaGetLastError() {
  return traced(__func__, [] { return std::exchange(last_error(), cudaSuccess); });
}

cudaError_t cudaPeekAtLastError() {
  return traced(__func__, [] { return last_error(); });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return traced(__func__, [&] { return cuDriverGetVersion(version); });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return traced(__func__, [&] {
    if (version == nullptr) return cudaErrorInvalidValue;
    *version = CUDART_VERSION;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (count != nullptr) *count = 0;
  return device_entry(__func__, [&] { return cuDeviceGetCount(count); });
}

cudaError_t cudaGetDevice(int* device) {
  return device_entry(__func__, [&] { return cuDeviceGet(device, selected_device()); });
}

cudaError_t cudaSetDevice(int device) {
  return device_entry(__func__, [&] { return select_device(device); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return device_entry(__func__, [&] {
    if (properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *properties = {};
    fill_properties(*properties);
    return cuDeviceGetUuid(&properties->uuid, device);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return device_entry(__func__, [&] {
    return cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return device_entry(__func__, [&] { return cuDeviceCanAccessPeer(can_access, device, peer); });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return entry(__func__, [&] {
    CUcontext context = nullptr;
    const CUresult result = retain_primary_context(peer, context);
    return result == CUDA_SUCCESS ? cuCtxEnablePeerAccess(context, flags) : result;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return entry(__func__, [] { return cuCtxSynchronize(); });
}

cudaError_t cudaDeviceReset() {
  return device_entry(__func__, [] { return reset_device(); });
}

cudaError_t cudaProfilerStart() {
  return entry(__func__, [] { return cuProfilerStart(); });
}

cudaError_t cudaProfilerStop() {
  return entry(__func__, [] { return cuProfilerStop(); });
}

}  // extern "C"
