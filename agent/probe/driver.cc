#include "agent/probe/driver.h"

#include <cuda.h>
#include <dlfcn.h>

#include <cstring>

namespace kernwire::probe {
namespace {

template <typename... Arguments>
bool call_driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr &&
         reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...) == CUDA_SUCCESS;
}

DeviceRecord describe_device(CUdevice device) {
  const auto attribute = [device](CUdevice_attribute which) {
    int value = 0;
    return call_driver("cuDeviceGetAttribute", &value, which, device) ? value : -1;
  };
  DeviceRecord record{
      .major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      .minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .warp_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .max_threads_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_threads_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .max_blocks_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .registers_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
      .registers_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
      .shared_bytes_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
      .shared_bytes_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .optin_shared_bytes_per_block =
          attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .reserved_shared_bytes_per_block =
          attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
  size_t bytes = 0;
  record.memory_bytes =
      call_driver("cuDeviceTotalMem_v2", &bytes, device) ? static_cast<int64_t>(bytes) : -1;
  // Under MIG the first form names the physical GPU, and _v2 the slice.
  CUuuid uuid{};
  if (call_driver("cuDeviceGetUuid", &uuid, device) ||
      call_driver("cuDeviceGetUuid_v2", &uuid, device)) {
    std::memcpy(record.uuid.data(), uuid.bytes, record.uuid.size());
  }
  return record;
}

}  // namespace

int driver_version() {
  int version = 0;
  call_driver("cuDriverGetVersion", &version);
  return version;
}

void report_devices(Link& link) {
  int count = 0;
  call_driver("cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    if (!call_driver("cuDeviceGet", &device, ordinal)) continue;
    std::array<char, 256> name{};
    call_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    DeviceRecord record = describe_device(device);
    record.ordinal = ordinal;
    link.write_control(name.data(), [&](NameId id) {
      record.name = id;
      return record;
    });
  }
}

}  // namespace kernwire::probe
