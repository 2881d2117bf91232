#include "tests/simulated_gpu/cudart/runtime.h"

#include <array>
#include <mutex>

namespace simulated_gpu {
namespace {

struct PrimaryContext {
  CUcontext handle = nullptr;  // Stays the same across a reset.
  bool retained = false;
};

std::recursive_mutex contexts_mutex;
std::array<PrimaryContext, 256> primary_contexts;
thread_local int thread_device = 0;

}  // namespace

CUresult initialise_driver() {
  static const CUresult kResult = cuInit(0);
  return kResult;
}

CUresult retain_primary_context(int device, CUcontext& context) {
  CUdevice checked = 0;
  if (const CUresult result = cuDeviceGet(&checked, device)) return result;
  const std::lock_guard lock(contexts_mutex);
  PrimaryContext& primary = primary_contexts[device];
  if (!primary.retained) {
    if (const CUresult result = cuDevicePrimaryCtxRetain(&primary.handle, device)) return result;
    primary.retained = true;
  }
  context = primary.handle;
  return CUDA_SUCCESS;
}

CUresult select_device(int device) {
  CUcontext context = nullptr;
  if (const CUresult result = retain_primary_context(device, context)) return result;
  thread_device = device;
  return cuCtxSetCurrent(context);
}

int selected_device() {
  // A context that was made current through the driver API takes precedence.
  ContextInfo context;
  const bool has_context = simulated_gpu_driver()->describe_context(nullptr, context);
  return has_context ? static_cast<int>(context.device) : thread_device;
}

CUresult reset_device() {
  const std::lock_guard lock(contexts_mutex);
  primary_contexts[thread_device].retained = false;
  return cuDevicePrimaryCtxReset(thread_device);
}

CUresult ensure_context() {
  ContextInfo context;
  if (simulated_gpu_driver()->describe_context(nullptr, context)) return CUDA_SUCCESS;
  return select_device(thread_device);
}

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

}  // namespace simulated_gpu
