// What every entry point of the runtime shares. The runtime is a thin layer over the simulated
// driver, whose error codes it has the same numbers for.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "tests/simulated_gpu/common/bridge.h"
#include "tests/simulated_gpu/common/names.h"

namespace simulated_gpu {

// Calls cuInit, once.
CUresult initialise_driver();

// Retains a device's primary context, if the runtime has not already.
CUresult retain_primary_context(int device, CUcontext& context);
CUresult select_device(int device);
int selected_device();
CUresult reset_device();
// Gives the thread the selected device's primary context, unless it has a usable one.
CUresult ensure_context();

// The calling thread's error, for cudaGetLastError.
cudaError_t& last_error();

// Runs `body`, which returns a driver or runtime result, as a traced call.
template <typename Body>
cudaError_t traced(const char* function, const Body& body, const void* parameters = nullptr,
                   const char* symbol = nullptr) {
  // Each entry point has its own Body type, and so its own copy of this.
  static const uint32_t kId = callback_id(CUPTI_CB_DOMAIN_RUNTIME_API, function);
  const ApiCall call{CUPTI_CB_DOMAIN_RUNTIME_API, kId, function, parameters, symbol};
  return static_cast<cudaError_t>(run_call(*simulated_gpu_driver(), call, body));
}

// As traced, after initialising the driver, and keeping any error for cudaGetLastError.
template <typename Body>
cudaError_t device_entry(const char* function, const Body& body, const void* parameters = nullptr,
                         const char* symbol = nullptr) {
  auto result = static_cast<cudaError_t>(initialise_driver());
  if (result == cudaSuccess) result = traced(function, body, parameters, symbol);
  if (result != cudaSuccess && result != cudaErrorNotReady) last_error() = result;
  return result;
}

// As device_entry, for a call that needs a context. The first such call pays for creating it.
template <typename Body>
cudaError_t entry(const char* function, const Body& body, const void* parameters = nullptr,
                  const char* symbol = nullptr) {
  const auto in_context = [&] {
    const CUresult result = ensure_context();
    return result == CUDA_SUCCESS ? static_cast<cudaError_t>(body())
                                  : static_cast<cudaError_t>(result);
  };
  return device_entry(function, in_context, parameters, symbol);
}

}  // namespace simulated_gpu
