// Driver entry points: modules and kernel launches. Code is never read, let alone run.
#include <cupti.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "tests/simulated_gpu/common/clock.h"
#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/cuda/driver.h"
#include "tests/simulated_gpu/cuda/timeline.h"

using namespace simulated_gpu;

namespace {

constexpr uint64_t kEmptyKernelNs = 1200;
constexpr double kThreadsPerNs = 300;
// A larger first argument is a pointer, not a duration.
constexpr uint64_t kLongestKernelNs = 3600 * kNanosecondsPerSecond;

CUmodule load_module() {
  const LockedGpu gpu;
  gpu->context();
  return gpu->modules.create();
}

CUfunc_st describe_function(const std::string& name) {
  // A mangled name ends with "v" if there are no parameters, unless the last one is a void*.
  const bool takes_nothing = name.starts_with("_Z") && name.ends_with('v') &&
                             !name.ends_with("Pv") && !name.ends_with("PKv");
  // A register count that is the same in every run, and small enough for any block size.
  uint32_t sum = 0;
  for (const char letter : name) sum += static_cast<uint8_t>(letter);
  return {name.c_str(), 16 + 8 * (sum % 6), name.find("spin") != name.npos && !takes_nothing};
}

// Arguments come either as an array of pointers or packed into a buffer named in `extra`.
const void* first_argument(void** arguments, void** extra) {
  if (arguments != nullptr) return arguments[0];
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) return extra[1];
  }
  return nullptr;
}

uint64_t duration_from_shape(const Kernel& kernel) {
  double threads = 1;
  for (size_t axis = 0; axis < 3; ++axis) threads *= 1.0 * kernel.grid[axis] * kernel.block[axis];
  // Up to 6% of repeatable jitter, so that medians, minima and maxima differ.
  thread_local uint32_t noise = 1;
  noise = noise * 1'664'525 + 1'013'904'223;
  const double duration = (kEmptyKernelNs + threads / kThreadsPerNs) * (1 + (noise >> 26) / 1e3);
  return static_cast<uint64_t>(std::min<double>(duration, kLongestKernelNs));
}

void require_valid_shape(const Kernel& kernel) {
  static const auto kLimit = [](CUdevice_attribute attribute) {
    return static_cast<uint32_t>(device_attribute(attribute));
  };
  static const std::array kGrid = {kLimit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                                   kLimit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                                   kLimit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  static const std::array kBlock = {kLimit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                                    kLimit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                                    kLimit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  static const uint32_t kThreads = kLimit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  static const uint32_t kShared = kLimit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  for (size_t axis = 0; axis < 3; ++axis) {
    require(kernel.grid[axis] > 0 && kernel.grid[axis] <= kGrid[axis]);
    require(kernel.block[axis] > 0 && kernel.block[axis] <= kBlock[axis]);
  }
  require(kernel.block[0] * kernel.block[1] * kernel.block[2] <= kThreads);
  require(kernel.dynamic_shared_bytes <= kShared);
}

void launch(const cuLaunchKernel_params& call) {
  require(call.f != nullptr, CUDA_ERROR_INVALID_HANDLE);
  Operation operation;
  operation.work.kernel = {.name = call.f->name,
                           .grid = {call.gridDimX, call.gridDimY, call.gridDimZ},
                           .block = {call.blockDimX, call.blockDimY, call.blockDimZ},
                           .registers = call.f->registers,
                           .dynamic_shared_bytes = call.sharedMemBytes};
  require_valid_shape(operation.work.kernel);
  operation.duration = duration_from_shape(operation.work.kernel);
  if (call.f->spins) {
    uint64_t wanted = 0;
    const void* argument = first_argument(call.kernelParams, call.extra);
    if (argument != nullptr) std::memcpy(&wanted, argument, sizeof(wanted));
    if (wanted > 0 && wanted <= kLongestKernelNs) operation.duration = wanted;
  }
  submit(call.hStream, operation);
}

const char* name_of(CUfunction function) {
  return function == nullptr ? nullptr : function->name;
}

}  // namespace

extern "C" {

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return entry(__func__, [&] {
    require(path != nullptr);
    require(access(path, R_OK) == 0, CUDA_ERROR_FILE_NOT_FOUND);
    out(module) = load_module();
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return entry(__func__, [&] {
    require(image != nullptr);
    out(module) = load_module();
  });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned /*option_count*/,
                            CUjit_option* /*options*/, void** /*values*/) {
  return entry(__func__, [&] {
    require(image != nullptr);
    out(module) = load_module();
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return entry(__func__, [&] { LockedGpu()->modules.destroy(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return entry(__func__, [&] {
    require(name != nullptr);
    const LockedGpu gpu;
    gpu->modules.get(module);
    const auto [found, added] = gpu->functions.try_emplace(name);
    if (added) found->second = describe_function(found->first);
    out(function) = &found->second;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return entry(__func__, [&] {
    require(function != nullptr, CUDA_ERROR_INVALID_HANDLE);
    out(value) = 0;
    if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) *value = static_cast<int>(function->registers);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) {
      *value = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    }
    if (attribute == CU_FUNC_ATTRIBUTE_BINARY_VERSION) {
      *value = 10 * device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
               device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    }
  });
}

// By threads and shared memory alone.
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return entry(__func__, [&] {
    require(function != nullptr, CUDA_ERROR_INVALID_HANDLE);
    require(threads > 0);
    const size_t shared =
        device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    out(blocks) =
        std::min({device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                  device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / threads,
                  static_cast<int>(shared / std::max<size_t>(shared_bytes, 1))});
  });
}

// Every function may already use all the shared memory, and the other attributes are hints.
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute /*attribute*/,
                            int /*value*/) {
  return entry(__func__, [&] { require(function != nullptr, CUDA_ERROR_INVALID_HANDLE); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const cuLaunchKernel_params call{function, grid_x,       grid_y, grid_z,    block_x, block_y,
                                   block_z,  shared_bytes, stream, arguments, extra};
  return entry(__func__, [&] { launch(call); }, &call, name_of(function));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  const cuLaunchKernelEx_params call{config, function, arguments, extra};
  const auto body = [&] {
    require(config != nullptr);
    launch({function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
            config->blockDimY, config->blockDimZ, config->sharedMemBytes, config->hStream,
            arguments, extra});
  };
  return entry(__func__, body, &call, name_of(function));
}

}  // extern "C"
