// Runtime entry points: devices, errors and profiler control.
#include <utility>

#include "tests/simulated_gpu/cudart/runtime.h"

// cudaProfiler.h comes in a separate package, which a toolkit may lack.
extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();

using namespace simulated_gpu;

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
    *version = SIMULATED_CUDART_VERSION;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  return device_entry(__func__, [&] {
    return cuGetProcAddress(symbol, function, static_cast<int>(version), flags,
                            reinterpret_cast<CUdriverProcAddressQueryResult*>(status));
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

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return device_entry(__func__, [&] {
    return cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(attribute), device);
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return entry(__func__, [&] { return cuCtxGetStreamPriorityRange(least, greatest); });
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
