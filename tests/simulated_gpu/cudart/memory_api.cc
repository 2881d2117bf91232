// Runtime entry points: allocation, copies and memsets.
#include "tests/simulated_gpu/cudart/runtime.h"

using namespace simulated_gpu;

namespace {

CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

// Unlike the driver, the runtime allows an allocation of nothing.
template <typename Allocate>
CUresult allocate(void** pointer, size_t bytes, const Allocate& from_driver) {
  if (pointer == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUdeviceptr address = 0;
  const CUresult result = bytes == 0 ? CUDA_SUCCESS : from_driver(&address);
  *pointer = reinterpret_cast<void*>(address);
  return result;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return entry(__func__, [&] {
    return allocate(pointer, bytes, [&](CUdeviceptr* to) { return cuMemAlloc(to, bytes); });
  });
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return entry(__func__, [&] {
    return allocate(pointer, bytes,
                    [&](CUdeviceptr* to) { return cuMemAllocManaged(to, bytes, flags); });
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return entry(__func__, [&] { return cuMemAllocHost(pointer, bytes); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return entry(__func__, [&] { return cuMemHostAlloc(pointer, bytes, flags); });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return entry(__func__, [&] { return cuMemHostRegister(pointer, bytes, flags); });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return entry(__func__, [&] { return cuMemHostUnregister(pointer); });
}

cudaError_t cudaFree(void* pointer) {
  return entry(__func__, [&] { return cuMemFree(address_of(pointer)); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return entry(__func__, [&] { return cuMemFreeHost(pointer); });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return entry(__func__, [&] { return cuMemGetInfo(free, total); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return device_entry(__func__, [&] {
    if (attributes == nullptr) return CUDA_ERROR_INVALID_VALUE;
    uint32_t type = 0, is_managed = 0, device = 0;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void* values[] = {&type, &is_managed, &device};
    const CUresult result = cuPointerGetAttributes(3, wanted, values, address_of(pointer));
    // One by one, since the structure is shorter in CUDA 12. The driver numbers types alike.
    attributes->type = is_managed ? cudaMemoryTypeManaged : static_cast<cudaMemoryType>(type);
    attributes->device = type == 0 ? cudaInvalidDeviceId : static_cast<int>(device);
    attributes->devicePointer = type == 0 ? nullptr : const_cast<void*>(pointer);
    attributes->hostPointer =
        attributes->type == cudaMemoryTypeDevice ? nullptr : const_cast<void*>(pointer);
    return result;
  });
}

// The driver tells directions and devices from the addresses.

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/) {
  return entry(__func__, [&] { return cuMemcpy(address_of(to), address_of(from), bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return entry(__func__,
               [&] { return cuMemcpyAsync(address_of(to), address_of(from), bytes, stream); });
}

cudaError_t cudaMemcpyPeer(void* to, int /*to_device*/, const void* from, int /*from_device*/,
                           size_t bytes) {
  return entry(__func__, [&] { return cuMemcpyDtoD(address_of(to), address_of(from), bytes); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int /*to_device*/, const void* from, int /*from_device*/,
                                size_t bytes, cudaStream_t stream) {
  return entry(__func__,
               [&] { return cuMemcpyDtoDAsync(address_of(to), address_of(from), bytes, stream); });
}

cudaError_t cudaMemset(void* pointer, int value, size_t bytes) {
  return entry(__func__, [&] { return cuMemsetD8(address_of(pointer), value, bytes); });
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t bytes, cudaStream_t stream) {
  return entry(__func__,
               [&] { return cuMemsetD8Async(address_of(pointer), value, bytes, stream); });
}

}  // extern "C"
