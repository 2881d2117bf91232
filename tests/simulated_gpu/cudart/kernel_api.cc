// Runtime entry points: kernel launches, and the hooks that nvcc's generated host code calls.
#include <cupti.h>

#include <array>
#include <map>
#include <mutex>
#include <string>

#include "tests/simulated_gpu/cudart/runtime.h"

using namespace simulated_gpu;

namespace {

struct RegisteredKernel {
  std::string name;
  CUfunction function = nullptr;  // Loaded on first use; valid in every simulated context.
};

struct Registry {
  std::mutex mutex;
  std::map<const void*, RegisteredKernel> kernels;  // By the address of the host stub.
};

// Leaked, since programs register before main and may launch after it.
Registry& registry() {
  static auto* const kRegistry = new Registry;
  return *kRegistry;
}

const char* kernel_name(const void* stub) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().kernels.find(stub);
  return found == registry().kernels.end() ? nullptr : found->second.name.c_str();
}

CUfunction load_kernel(const void* stub) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().kernels.find(stub);
  if (found == registry().kernels.end()) return nullptr;
  RegisteredKernel& kernel = found->second;
  CUmodule module = nullptr;
  if (kernel.function == nullptr && cuModuleLoadData(&module, "") == CUDA_SUCCESS) {
    cuModuleGetFunction(&kernel.function, module, kernel.name.c_str());
  }
  return kernel.function;
}

// The real runtime does this before each launch, under a correlation of its own.
void ask_for_kernel_name() {
  static const uint32_t kId = callback_id(CUPTI_CB_DOMAIN_DRIVER_API, "cuKernelGetName");
  run_call(*simulated_gpu_driver(), {CUPTI_CB_DOMAIN_DRIVER_API, kId, "cuKernelGetName"},
           [] { return CUDA_SUCCESS; });
}

// What <<<>>> gave. It is a stack because a kernel's arguments may launch kernels themselves.
struct Configuration {
  uint3 grid;
  uint3 block;
  size_t shared_bytes;
  cudaStream_t stream;
};
thread_local std::array<Configuration, 16> configurations;
thread_local size_t configuration_count = 0;

}  // namespace

extern "C" {

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  const cudaLaunchKernel_v7000_params call{stub, grid, block, arguments, shared_bytes, stream};
  const auto launch = [&] {
    CUfunction function = load_kernel(stub);
    if (function == nullptr) return cudaErrorInvalidDeviceFunction;
    const CUresult result = cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y,
                                           block.z, shared_bytes, stream, arguments, nullptr);
    return result == CUDA_ERROR_INVALID_VALUE ? cudaErrorInvalidConfiguration
                                              : static_cast<cudaError_t>(result);
  };
  ask_for_kernel_name();
  return entry(__func__, launch, &call, kernel_name(stub));
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* stub) {
  return entry(__func__, [&] {
    if (attributes == nullptr) return cudaErrorInvalidValue;
    CUfunction function = load_kernel(stub);
    if (function == nullptr) return cudaErrorInvalidDeviceFunction;
    *attributes = {};
    cuFuncGetAttribute(&attributes->numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
    cuFuncGetAttribute(&attributes->maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                       function);
    cuFuncGetAttribute(&attributes->binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION, function);
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* stub,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return entry(__func__, [&] {
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, load_kernel(stub), threads,
                                                       shared_bytes);
  });
}

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  return entry(__func__, [&] {
    return cuFuncSetAttribute(load_kernel(stub), static_cast<CUfunction_attribute>(attribute),
                              value);
  });
}

// Device code is never loaded, so all that matters of a fat binary is its kernels' names.
void** __cudaRegisterFatBinary(void* binary) {
  return static_cast<void**>(binary);
}
void __cudaRegisterFatBinaryEnd(void** /*binary*/) {}
void __cudaUnregisterFatBinary(void** /*binary*/) {}
char __cudaInitModule(void** /*binary*/) {
  return 1;
}
void __cudaRegisterVar(void** /*binary*/, char* /*host*/, char* /*device*/, const char* /*name*/,
                       int /*is_extern*/, size_t /*size*/, int /*is_constant*/, int /*is_global*/) {
}

void __cudaRegisterFunction(void** /*binary*/, const char* stub, char* /*device_function*/,
                            const char* name, int /*thread_limit*/, uint3* /*thread*/,
                            uint3* /*block*/, dim3* /*block_size*/, dim3* /*grid_size*/,
                            int* /*warp_size*/) {
  const std::lock_guard lock(registry().mutex);
  registry().kernels[stub] = {name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream) {
  if (configuration_count == configurations.size()) return 1;
  configurations[configuration_count++] = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void* stream) {
  if (configuration_count == 0) return cudaErrorMissingConfiguration;
  const Configuration& configuration = configurations[--configuration_count];
  *grid = configuration.grid;
  *block = configuration.block;
  *shared_bytes = configuration.shared_bytes;
  *static_cast<cudaStream_t*>(stream) = configuration.stream;
  return cudaSuccess;
}

// From CUDA 13, <<<>>> launches through a handle. The stub's address serves as one.
cudaError_t __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

}  // extern "C"
