// Driver entry points: copies and memsets.
#include <optional>

#include "tests/simulated_gpu/common/clock.h"
#include "tests/simulated_gpu/cuda/driver.h"
#include "tests/simulated_gpu/cuda/timeline.h"

using namespace simulated_gpu;

namespace {

constexpr uint64_t kTransferSetupNs = 1500;
constexpr uint64_t kPageableBytesPerNs = 8;
constexpr uint64_t kPinnedBytesPerNs = 25;
constexpr uint64_t kPeerBytesPerNs = 200;
constexpr uint64_t kDeviceBytesPerNs = 1500;

// One end of a transfer. Device pointers that the program claims are checked.
struct End {
  CUdeviceptr address;
  bool must_be_allocated;
};

End device(CUdeviceptr address) {
  return {address, true};
}
End anywhere(CUdeviceptr address) {
  return {address, false};
}
End host(const void* address) {
  return anywhere(reinterpret_cast<CUdeviceptr>(address));
}

// Calls without a stream are the synchronous ones.
using OptionalStream = std::optional<CUstream>;

Place locate(End end, size_t bytes) {
  require(end.address != 0);
  const LockedGpu gpu;
  if (auto found = gpu->allocations.upper_bound(end.address); found != gpu->allocations.begin()) {
    const auto& [base, allocation] = *--found;
    if (const uint64_t offset = end.address - base; offset < allocation.bytes) {
      require(bytes <= allocation.bytes - offset);
      return allocation.place;
    }
  }
  require(!end.must_be_allocated);
  return {};
}

bool is_pageable(const Place& place) {
  return place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

bool is_on_host(const Place& place) {
  return is_pageable(place) || place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

CUpti_ActivityMemcpyKind direction_of(const Place& from, const Place& to) {
  if (is_on_host(from)) {
    return is_on_host(to) ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  }
  if (is_on_host(to)) return CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  return from.device == to.device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
                                  : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
}

void copy(End to, End from, size_t bytes, OptionalStream stream = {}) {
  if (bytes == 0) return;
  Operation operation;
  operation.work.type = Work::Type::kCopy;
  operation.destination = reinterpret_cast<void*>(to.address);
  operation.source = reinterpret_cast<const void*>(from.address);
  Transfer& transfer = operation.work.transfer;
  transfer.source = locate(from, bytes);
  transfer.destination = locate(to, bytes);
  transfer.direction = direction_of(transfer.source, transfer.destination);
  transfer.bytes = bytes;
  transfer.asynchronous = stream.has_value();

  const bool pageable = is_pageable(transfer.source) || is_pageable(transfer.destination);
  const bool involves_host = is_on_host(transfer.source) || is_on_host(transfer.destination);
  uint64_t speed = kDeviceBytesPerNs;
  if (transfer.direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) speed = kPeerBytesPerNs;
  if (involves_host) speed = pageable ? kPageableBytesPerNs : kPinnedBytesPerNs;
  operation.duration = kTransferSetupNs + bytes / speed;

  const uint64_t end = submit(stream.value_or(nullptr), operation);
  // Pageable memory blocks even an "Async" call; copies between devices never block.
  if (pageable || (involves_host && !transfer.asynchronous)) wait_until(end);
}

void fill(CUdeviceptr address, uint32_t value, uint32_t width, size_t count,
          OptionalStream stream = {}) {
  if (count == 0) return;
  require(address % width == 0 && count <= SIZE_MAX / width);
  Operation operation;
  operation.work.type = Work::Type::kFill;
  operation.destination = reinterpret_cast<void*>(address);
  operation.fill_width = width;
  Transfer& transfer = operation.work.transfer;
  transfer.bytes = count * width;
  transfer.destination = locate(device(address), transfer.bytes);
  transfer.fill_value = value;
  transfer.asynchronous = stream.has_value();
  operation.duration = kTransferSetupNs + transfer.bytes / kDeviceBytesPerNs;
  const uint64_t end = submit(stream.value_or(nullptr), operation);
  if (is_on_host(transfer.destination) && !transfer.asynchronous) wait_until(end);
}

}  // namespace

extern "C" {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return entry(__func__, [&] { copy(anywhere(to), anywhere(from), bytes); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return entry(__func__, [&] { copy(anywhere(to), anywhere(from), bytes, stream); });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t bytes) {
  return entry(__func__, [&] { copy(device(to), host(from), bytes); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return entry(__func__, [&] { copy(device(to), host(from), bytes, stream); });
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t bytes) {
  return entry(__func__, [&] { copy(host(to), device(from), bytes); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return entry(__func__, [&] { copy(host(to), device(from), bytes, stream); });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return entry(__func__, [&] { copy(device(to), device(from), bytes); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return entry(__func__, [&] { copy(device(to), device(from), bytes, stream); });
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext /*to_context*/, CUdeviceptr from,
                      CUcontext /*from_context*/, size_t bytes) {
  return entry(__func__, [&] { copy(device(to), device(from), bytes); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext /*to_context*/, CUdeviceptr from,
                           CUcontext /*from_context*/, size_t bytes, CUstream stream) {
  return entry(__func__, [&] { copy(device(to), device(from), bytes, stream); });
}

CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char value, size_t count) {
  return entry(__func__, [&] { fill(address, value, 1, count); });
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream) {
  return entry(__func__, [&] { fill(address, value, 1, count, stream); });
}

CUresult cuMemsetD32_v2(CUdeviceptr address, unsigned value, size_t count) {
  return entry(__func__, [&] { fill(address, value, 4, count); });
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream) {
  return entry(__func__, [&] { fill(address, value, 4, count, stream); });
}

}  // extern "C"

SIMULATED_GPU_ALIAS(cuMemcpyHtoD, cuMemcpyHtoD_v2);
SIMULATED_GPU_ALIAS(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2);
SIMULATED_GPU_ALIAS(cuMemcpyDtoH, cuMemcpyDtoH_v2);
SIMULATED_GPU_ALIAS(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2);
SIMULATED_GPU_ALIAS(cuMemcpyDtoD, cuMemcpyDtoD_v2);
SIMULATED_GPU_ALIAS(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2);
SIMULATED_GPU_ALIAS(cuMemsetD8, cuMemsetD8_v2);
SIMULATED_GPU_ALIAS(cuMemsetD32, cuMemsetD32_v2);
