// What every entry point of the driver shares: initialisation, tracing and error handling.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "tests/simulated_gpu/common/bridge.h"
#include "tests/simulated_gpu/common/names.h"
#include "tests/simulated_gpu/cuda/gpu.h"

// Exports `target` under a second name, whatever cuda.h defines that name to be.
#define SIMULATED_GPU_ALIAS(name, target) \
  extern "C" decltype(target) alias_of_##name __asm__(#name) __attribute__((alias(#target)))

namespace simulated_gpu {

// Finds the devices and loads the injection library, once.
CUresult initialise();
bool is_initialised();

// Valid once initialised.
int device_count();
uint32_t physical_index(CUdevice device);
void require_device(CUdevice device);

// The calling thread's outermost API call.
uint32_t current_correlation();
bool inside_runtime_call();

// Calls a method of the tracer, if there is one.
template <typename Method, typename... Arguments>
void report(Method method, const Arguments&... arguments) {
  if (Tracer* tracer = simulated_gpu_driver()->tracer()) (tracer->*method)(arguments...);
}

// Runs `body`, which returns a CUresult, as a traced call that needs no initialisation.
template <typename Body>
CUresult early_entry(const char* function, const Body& body, const void* parameters = nullptr,
                     const char* symbol = nullptr) {
  // Each entry point has its own Body type, and so its own copy of this.
  static const uint32_t kId = callback_id(CUPTI_CB_DOMAIN_DRIVER_API, function);
  return run_call(*simulated_gpu_driver(),
                  {CUPTI_CB_DOMAIN_DRIVER_API, kId, function, parameters, symbol}, body);
}

// Runs `body`, which throws Failure to fail, as a traced call.
template <typename Body>
CUresult entry(const char* function, const Body& body, const void* parameters = nullptr,
               const char* symbol = nullptr) {
  const auto guarded = [&] {
    if (!is_initialised()) return CUDA_ERROR_NOT_INITIALIZED;
    try {
      body();
      return CUDA_SUCCESS;
    } catch (const Failure& failure) {
      return failure.result;
    }
  };
  return early_entry(function, guarded, parameters, symbol);
}

}  // namespace simulated_gpu
