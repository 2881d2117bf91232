#include "tests/simulated_gpu/cupti/records.h"

#include "tests/simulated_gpu/common/hardware.h"
#include "tests/simulated_gpu/cupti/cupti_clock.h"
#include "tests/simulated_gpu/cupti/version.h"

namespace simulated_gpu {
namespace {

template <typename Record>
Record work_record(CUpti_ActivityKind kind, const Work& work) {
  Record record{};
  record.kind = kind;
  record.start = cupti_time(work.start);
  record.end = cupti_time(work.end);
  record.deviceId = work.origin.device;
  record.contextId = work.origin.context;
  record.streamId = work.origin.stream;
  record.correlationId = work.origin.correlation;
  record.graphId = work.graph;
  record.graphNodeId = work.graph_node;
  return record;
}

template <typename Record>
Record any_copy_record(CUpti_ActivityKind kind, const Work& work) {
  auto record = work_record<Record>(kind, work);
  record.copyKind = work.transfer.direction;
  record.srcKind = work.transfer.source.kind;
  record.dstKind = work.transfer.destination.kind;
  record.flags = work.transfer.asynchronous ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0;
  record.bytes = work.transfer.bytes;
  return record;
}

template <typename Record>
void erase_future_times_of(CUpti_Activity* activity, uint64_t now) {
  auto* record = reinterpret_cast<Record*>(activity);
  if (record->start > now) record->start = 0;
  if (record->end > now) record->end = 0;
}

}  // namespace

size_t record_stride(CUpti_ActivityKind kind) {
  static const uint32_t kVersion = cupti_version();
  const auto since = [](uint32_t release, size_t growth) {
    return kVersion >= release ? growth : 0;
  };
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return 208 + since(kCupti13_0, 8) + since(kCupti13_1, 8);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return 88 + since(kCupti12_8, 8);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return 96;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return 88;
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return 40;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return 40 + since(kCupti12_8, 16);
    case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
      return 24 + since(kCupti12_8, 32);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return 120 + since(kCupti12_6, 8);
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return 72 + since(kCupti13_0, 8);
    case CUPTI_ACTIVITY_KIND_DEVICE:
      return 176 + since(kCupti12_2, 8) + since(kCupti13_2, 8);
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      return 16 + since(kCupti12_4, 8) + since(kCupti12_6, 8) + since(kCupti13_1, 8);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return 48 + since(kCupti12_4, 8);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return 40 + since(kCupti12_4, 16);
    case CUPTI_ACTIVITY_KIND_MARKER:
      return 56;
    case CUPTI_ACTIVITY_KIND_MARKER_DATA:
      return 32 + since(kCupti13_0, 8);
    case CUPTI_ACTIVITY_KIND_STREAM:
      return 24;
    case CUPTI_ACTIVITY_KIND_NAME:
      return 32;
    default:
      return 0;
  }
}

CUpti_ActivityKernel9 kernel_record(const Work& work, uint64_t grid_id) {
  auto record = work_record<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, work);
  const Kernel& kernel = work.kernel;
  record.name = kernel.name;
  record.gridId = static_cast<int64_t>(grid_id);
  record.gridX = static_cast<int32_t>(kernel.grid[0]);
  record.gridY = static_cast<int32_t>(kernel.grid[1]);
  record.gridZ = static_cast<int32_t>(kernel.grid[2]);
  record.blockX = static_cast<int32_t>(kernel.block[0]);
  record.blockY = static_cast<int32_t>(kernel.block[1]);
  record.blockZ = static_cast<int32_t>(kernel.block[2]);
  record.registersPerThread = kernel.registers;
  record.staticSharedMemory = static_cast<int32_t>(kernel.static_shared_bytes);
  record.dynamicSharedMemory = static_cast<int32_t>(kernel.dynamic_shared_bytes);
  return record;
}

CopyRecord copy_record(const Work& work) {
  auto record = any_copy_record<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, work);
  record.runtimeCorrelationId = work.from_runtime ? work.origin.correlation : 0;
  return {record, 1};
}

CUpti_ActivityMemcpyPtoP4 peer_copy_record(const Work& work) {
  auto record = any_copy_record<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, work);
  record.srcDeviceId = work.transfer.source.device;
  record.srcContextId = work.transfer.source.context;
  record.dstDeviceId = work.transfer.destination.device;
  record.dstContextId = work.transfer.destination.context;
  return record;
}

CUpti_ActivityMemset4 fill_record(const Work& work) {
  auto record = work_record<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, work);
  record.value = work.transfer.fill_value;
  record.bytes = work.transfer.bytes;
  record.flags = work.transfer.asynchronous ? CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC : 0;
  record.memoryKind = work.transfer.destination.kind;
  return record;
}

CUpti_ActivityAPI api_record(const ApiCall& call, uint32_t process) {
  const bool runtime = call.domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  return {.kind = runtime ? CUPTI_ACTIVITY_KIND_RUNTIME : CUPTI_ACTIVITY_KIND_DRIVER,
          .cbid = call.id,
          .start = call.start,
          .end = call.end,
          .processId = process,
          .threadId = call.thread,
          .correlationId = call.correlation,
          .returnValue = static_cast<uint32_t>(call.result)};
}

CUpti_ActivitySynchronization wait_record(const Wait& wait) {
  return {.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
          .type = wait.type,
          .start = cupti_time(wait.start),
          .end = cupti_time(wait.end),
          .correlationId = wait.origin.correlation,
          .contextId = wait.origin.context,
          .streamId = wait.origin.stream,
          .cudaEventId = wait.event};
}

CUpti_ActivityCudaEvent event_record(const Origin& origin, uint32_t event) {
  CUpti_ActivityCudaEvent record{};
  record.kind = CUPTI_ACTIVITY_KIND_CUDA_EVENT;
  record.correlationId = origin.correlation;
  record.contextId = origin.context;
  record.streamId = origin.stream;
  record.eventId = event;
  return record;
}

CUpti_ActivityMemory3 memory_record(const MemoryChange& change, uint32_t process) {
  CUpti_ActivityMemory3 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMORY2;
  record.memoryOperationType = change.type;
  record.memoryKind = change.place.kind;
  record.correlationId = change.correlation;
  record.address = change.address;
  record.bytes = change.bytes;
  record.timestamp = cupti_time(now_ns());
  record.processId = process;
  record.deviceId = change.place.device;
  record.contextId = change.place.context;
  record.streamId = UINT32_MAX;  // Only stream-ordered allocations have one.
  return record;
}

CUpti_ActivityDevice4 device_record(uint32_t ordinal, const CUuuid& uuid) {
  const auto get = [](CUdevice_attribute attribute) {
    return static_cast<uint32_t>(device_attribute(attribute));
  };
  CUpti_ActivityDevice4 record{};
  record.kind = CUPTI_ACTIVITY_KIND_DEVICE;
  record.flags = CUPTI_ACTIVITY_FLAG_DEVICE_CONCURRENT_KERNELS;
  record.id = ordinal;
  record.uuid = uuid;
  record.name = kDeviceName;
  record.isCudaVisible = 1;
  record.globalMemorySize = kDeviceMemoryBytes;
  // In kB/s, at two transfers a clock.
  record.globalMemoryBandwidth = uint64_t{2} * get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                 get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  record.constantMemorySize = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  record.l2CacheSize = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  record.numThreadsPerWarp = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  record.coreClockRate = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  record.numMemcpyEngines = get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  record.numMultiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  record.maxWarpsPerMultiprocessor =
      get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / record.numThreadsPerWarp;
  record.maxBlocksPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  record.maxSharedMemoryPerMultiprocessor =
      get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  record.maxRegistersPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  record.maxRegistersPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  record.maxSharedMemoryPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  record.maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  record.maxBlockDimX = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  record.maxBlockDimY = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y);
  record.maxBlockDimZ = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  record.maxGridDimX = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  record.maxGridDimY = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y);
  record.maxGridDimZ = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
  record.computeCapabilityMajor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  record.computeCapabilityMinor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  return record;
}

CUpti_ActivityContext context_record(const ContextInfo& context) {
  return {.kind = CUPTI_ACTIVITY_KIND_CONTEXT,
          .contextId = context.id,
          .deviceId = context.device,
          .computeApiKind = CUPTI_ACTIVITY_COMPUTE_API_CUDA,
          .nullStreamId = static_cast<uint16_t>(context.null_stream)};
}

CUpti_ActivityOverhead overhead_record(uint32_t process) {
  CUpti_ActivityOverhead record{};
  record.kind = CUPTI_ACTIVITY_KIND_OVERHEAD;
  record.overheadKind = CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION;
  record.objectKind = CUPTI_ACTIVITY_OBJECT_PROCESS;
  record.objectId.pt.processId = process;
  record.start = cupti_time(now_ns());
  record.end = cupti_time(now_ns());
  return record;
}

void erase_future_times(CUpti_Activity* record, uint64_t now) {
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return erase_future_times_of<CUpti_ActivityKernel9>(record, now);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return erase_future_times_of<CUpti_ActivityMemcpy5>(record, now);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return erase_future_times_of<CUpti_ActivityMemcpyPtoP4>(record, now);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return erase_future_times_of<CUpti_ActivityMemset4>(record, now);
    default:
      return;
  }
}

}  // namespace simulated_gpu
