// Driver entry points: initialisation, errors and device queries.
#include <dlfcn.h>

#include <cstdio>
#include <string>

#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/common/settings.h"
#include "tests/simulated_gpu/cuda/driver.h"

#undef cuDeviceGetUuid
#undef cuGetProcAddress

using namespace simulated_gpu;

extern "C" {

CUresult cuInit(unsigned flags) {
  return early_entry(__func__,
                     [&] { return flags == 0 ? initialise() : CUDA_ERROR_INVALID_VALUE; });
}

CUresult cuDriverGetVersion(int* version) {
  return early_entry(__func__, [&] {
    if (version == nullptr) return CUDA_ERROR_INVALID_VALUE;
    *version = static_cast<int>(settings().driver_version);
    return CUDA_SUCCESS;
  });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = driver_result_name(error);
  return *name == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return cuGetErrorName(error, text);
}

CUresult cuGetProcAddress_v2(const char* symbol, void** function, int cuda_version,
                             cuuint64_t /*flags*/, CUdriverProcAddressQueryResult* status) {
  if (symbol == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  // Plain names have the current signatures, except for these.
  std::string name = symbol;
  if (name == "cuCtxCreate" && cuda_version >= 11040) name += cuda_version >= 12050 ? "_v4" : "_v3";
  if (name == "cuCtxSynchronize" && cuda_version >= 13000) name += "_v2";
  if (name == "cuGetProcAddress" && cuda_version >= 12000) name += "_v2";
  static void* const kSelf = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  *function = name.starts_with("cu") ? dlsym(kSelf, name.c_str()) : nullptr;
  if (status != nullptr) {
    *status =
        *function == nullptr ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND : CU_GET_PROC_ADDRESS_SUCCESS;
  }
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* symbol, void** function, int cuda_version, cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(symbol, function, cuda_version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

CUresult cuDeviceGetCount(int* count) {
  return entry(__func__, [&] { out(count) = device_count(); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return entry(__func__, [&] {
    require_device(ordinal);
    out(device) = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return entry(__func__, [&] {
    require_device(device);
    require(name != nullptr && length > 0);
    std::snprintf(name, length, "%s", kDeviceName);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return entry(__func__, [&] { out(uuid) = device_uuid(physical_index(device)); });
}

CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice device) {
  return entry(__func__, [&] {
    require_device(device);
    out(bytes) = kDeviceMemoryBytes;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return entry(__func__, [&] {
    const auto index = static_cast<int>(physical_index(device));
    require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
    out(value) = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? index : device_attribute(attribute);
  });
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  return entry(__func__, [&] { out(can_access) = physical_index(device) != physical_index(peer); });
}

}  // extern "C"

SIMULATED_GPU_ALIAS(cuDeviceGetUuid_v2, cuDeviceGetUuid);
SIMULATED_GPU_ALIAS(cuDeviceTotalMem, cuDeviceTotalMem_v2);
