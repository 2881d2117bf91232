#include "tests/simulated_gpu/common/hardware.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "tests/simulated_gpu/common/settings.h"

namespace simulated_gpu {
namespace {

constexpr std::pair<CUdevice_attribute, int> kAttributes[] = {
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 2'147'483'647},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65'535},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65'535},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65'536},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65'536},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49'152},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232'448},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 233'472},
    {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65'536},
    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
    {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
    {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2'619'000},
    {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
    {CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, 3},
    {CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS, 1},
    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
    {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, 1},
};

// An entry of CUDA_VISIBLE_DEVICES is an index or the start of a UUID.
bool names_device(std::string_view entry, uint32_t physical_index) {
  return entry.starts_with("GPU-") ? device_uuid_text(physical_index).starts_with(entry)
                                   : entry == std::to_string(physical_index);
}

}  // namespace

int device_attribute(CUdevice_attribute attribute) {
  constexpr int kMpsEnabled = 133;  // Not in the 12.1 headers.
  if (static_cast<int>(attribute) == kMpsEnabled) return settings().faults.mps ? 1 : 0;
  for (const auto& [key, value] : kAttributes) {
    if (key == attribute) return value;
  }
  return 0;
}

CUuuid device_uuid(uint32_t physical_index) {
  CUuuid uuid{};
  std::memcpy(uuid.bytes, "..Simulated GPU.", sizeof(uuid.bytes));
  uuid.bytes[0] = uuid.bytes[15] = static_cast<char>(physical_index);
  return uuid;
}

std::string device_uuid_text(uint32_t physical_index) {
  constexpr char kDigits[] = "0123456789abcdef";
  const CUuuid uuid = device_uuid(physical_index);
  std::string text = "GPU";
  for (size_t i = 0; i < sizeof(uuid.bytes); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<uint8_t>(uuid.bytes[i]);
    text += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return text;
}

std::vector<uint32_t> read_visible_devices() {
  std::vector<uint32_t> all(settings().gpu_count);
  std::iota(all.begin(), all.end(), 0);
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return all;

  std::vector<uint32_t> visible;
  for (const auto entry : split_list(list)) {
    const auto found =
        std::ranges::find_if(all, [&](uint32_t index) { return names_device(entry, index); });
    if (found == all.end()) break;  // CUDA keeps the entries before the first bad one.
    visible.push_back(*found);
    all.erase(found);
  }
  return visible;
}

}  // namespace simulated_gpu
