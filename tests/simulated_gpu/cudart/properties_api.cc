// The runtime's cudaGetDeviceProperties, whose structure changed in CUDA 13.
#include <cstddef>
#include <cstdio>

#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/cudart/runtime.h"

using namespace simulated_gpu;

namespace {

// The cudaDeviceProp of CUDA 12, which later headers lack. Each gap is members that stay zero.
// NOLINTBEGIN(readability-identifier-naming)
struct Cuda12Properties {
  char name[256];
  cudaUUID_t uuid;
  int gap1[3];
  size_t totalGlobalMem, sharedMemPerBlock;
  int regsPerBlock, warpSize;
  int gap2[2];
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int gap3[1];
  size_t totalConstMem;
  int major, minor;
  int gap4[5];
  int multiProcessorCount;
  int gap5[46];
  int concurrentKernels;
  int gap6[5];
  int asyncEngineCount, unifiedAddressing;
  int gap7[1];
  int memoryBusWidth, l2CacheSize;
  int gap8[1];
  int maxThreadsPerMultiProcessor;
  int gap9[3];
  size_t sharedMemPerMultiprocessor;
  int regsPerMultiprocessor, managedMemory;
  int gap10[10];
  size_t sharedMemPerBlockOptin;
  int gap11[2];
  int maxBlocksPerMultiProcessor;
  int gap12[1];
  size_t reservedSharedMemPerBlock;
  int gap13[76];
};
// NOLINTEND(readability-identifier-naming)

#if CUDART_VERSION < 13000
static_assert(sizeof(Cuda12Properties) == sizeof(cudaDeviceProp));
#define SAME_PLACE(member) \
  static_assert(offsetof(Cuda12Properties, member) == offsetof(cudaDeviceProp, member))
SAME_PLACE(multiProcessorCount);
SAME_PLACE(concurrentKernels);
SAME_PLACE(maxThreadsPerMultiProcessor);
SAME_PLACE(reservedSharedMemPerBlock);
#endif

template <typename Properties>
void fill_properties(Properties& device) {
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

template <typename Properties>
cudaError_t get_properties(Properties* properties, int device) {
  return device_entry("cudaGetDeviceProperties", [&] {
    if (properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *properties = {};
    fill_properties(*properties);
    return cuDeviceGetUuid(&properties->uuid, device);
  });
}

}  // namespace

extern "C" {

#if SIMULATED_CUDART_VERSION >= 13000
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return get_properties(properties, device);
}
#else
cudaError_t cudaGetDeviceProperties_v2(cudaDeviceProp* properties, int device) {
  return get_properties(reinterpret_cast<Cuda12Properties*>(properties), device);
}
#endif

}  // extern "C"
