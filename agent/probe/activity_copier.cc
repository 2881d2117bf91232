#include "agent/probe/activity_copier.h"

#include "agent/probe/trace_level.h"

namespace kernwire::probe {
namespace {

template <typename Activity>
const Activity& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Activity&>(record);
}

CUpti_CallbackDomain domain_of(const CUpti_Activity& call) {
  return call.kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API
                                                  : CUPTI_CB_DOMAIN_DRIVER_API;
}

template <typename Activity>
GpuFields gpu_fields(const Activity& work, bool forced) {
  return {work.start,     work.end,      work.graphNodeId,   work.graphId,    work.deviceId,
          work.contextId, work.streamId, work.correlationId, forced ? 1U : 0U};
}

KernelRecord kernel_record(const CUpti_ActivityKernel9& kernel, NameId name, bool forced) {
  const auto count = [](int32_t value) { return static_cast<uint32_t>(value); };
  return {.name = name,
          .registers = kernel.registersPerThread,
          .gpu = gpu_fields(kernel, forced),
          .grid = {count(kernel.gridX), count(kernel.gridY), count(kernel.gridZ)},
          .block = {count(kernel.blockX), count(kernel.blockY), count(kernel.blockZ)},
          .static_shared_bytes = count(kernel.staticSharedMemory),
          .dynamic_shared_bytes = count(kernel.dynamicSharedMemory),
          .configured_shared_bytes = kernel.sharedMemoryExecuted,
          .local_bytes_per_thread = kernel.localMemoryPerThread};
}

template <typename Activity>
MemcpyRecord memcpy_record(const Activity& copy, bool forced) {
  return {.direction = copy.copyKind,
          .source_kind = copy.srcKind,
          .destination_kind = copy.dstKind,
          .gpu = gpu_fields(copy, forced),
          .bytes = copy.bytes};
}

SyncRecord sync_record(const CUpti_ActivitySynchronization& sync, bool forced) {
  return {.type = static_cast<uint8_t>(sync.type),
          .event = sync.cudaEventId,
          .gpu = {sync.start, sync.end, 0, 0, kNoId, sync.contextId, sync.streamId,
                  sync.correlationId, forced ? 1U : 0U}};
}

AllocationRecord allocation_record(const CUpti_ActivityMemory3& memory) {
  return {.operation = static_cast<uint8_t>(memory.memoryOperationType),
          .memory_kind = static_cast<uint8_t>(memory.memoryKind),
          .correlation = memory.correlationId,
          .time = memory.timestamp,
          .address = memory.address,
          .bytes = memory.bytes,
          .device = memory.deviceId,
          .context = memory.contextId,
          .stream = memory.streamId};
}

}  // namespace

ActivityCopier::ActivityCopier(Link& link, const CuptiApi& cupti, const Dispatcher& instruments)
    : link_(link),
      cupti_(cupti),
      instruments_(instruments),
      kernels_only_(link.header().trace_level == kKernelsOnly),
      writer_(link, link.new_writer_id()) {
  if (link.header().trace_level == kEveryCall) return;
  for (const CUpti_CallbackId id : kTrivialDriverCalls) left_out_[0].set(id);
  for (const CUpti_CallbackId id : kTrivialRuntimeCalls) left_out_[1].set(id);
}

bool ActivityCopier::is_left_out(const CUpti_Activity& record) const {
  const CUpti_CallbackId id = as<CUpti_ActivityAPI>(record).cbid;
  return id < kCallbackIds && left_out_[record.kind == CUPTI_ACTIVITY_KIND_RUNTIME ? 1 : 0][id];
}

const char* ActivityCopier::api_name(const CUpti_Activity& record) {
  const bool is_runtime = record.kind == CUPTI_ACTIVITY_KIND_RUNTIME;
  if (!is_runtime && record.kind != CUPTI_ACTIVITY_KIND_DRIVER) return nullptr;
  const CUpti_CallbackId id = as<CUpti_ActivityAPI>(record).cbid;
  if (id >= kCallbackIds) return nullptr;
  std::atomic<const char*>& known = api_names_[is_runtime ? 1 : 0][id];
  const char* name = known.load(std::memory_order_acquire);
  if (name == nullptr) {
    cupti_.get_callback_name(domain_of(record), id, &name);
    known.store(name, std::memory_order_release);
  }
  return name;
}

[[gnu::flatten]] void ActivityCopier::copy_buffer(uint8_t* buffer, size_t valid_bytes,
                                                  bool forced) {
  struct Found {
    const CUpti_Activity* record;
    const char* api_name;
  };
  std::array<Found, 128> found;
  CUpti_Activity* record = nullptr;
  CUptiResult result = valid_bytes > 0 ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
  while (result == CUPTI_SUCCESS) {
    // Gathered first, because no call into CUPTI may happen under our lock.
    size_t count = 0;
    while (count < found.size() &&
           (result = cupti_.get_next_record(buffer, valid_bytes, &record)) == CUPTI_SUCCESS) {
      // Prefetches two cache lines for each record: a kernel's record takes four, and a call's less
      // than one.
      __builtin_prefetch(reinterpret_cast<const char*>(record) + kPrefetchBytes);
      __builtin_prefetch(reinterpret_cast<const char*>(record) + kPrefetchBytes + 64);
      found[count++] = {record, api_name(*record)};
    }
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < count; ++i) copy(*found[i].record, found[i].api_name, forced);
  }
  // CUPTI could not step over a record, so at least that one is lost.
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) link_.count_loss(kUnrecordable);
}

void ActivityCopier::copy(const CUpti_Activity& record, const char* api_name, bool forced) {
  if (kernels_only_ && record.kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return;
  writer_.begin_record();
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = as<CUpti_ActivityKernel9>(record);
      return writer_.write(kernel_record(kernel, writer_.name_at(kernel.name), forced));
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return writer_.write(memcpy_record(as<CUpti_ActivityMemcpy5>(record), forced));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return writer_.write(memcpy_record(as<CUpti_ActivityMemcpyPtoP4>(record), forced));
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = as<CUpti_ActivityMemset4>(record);
      return writer_.write(MemsetRecord{.gpu = gpu_fields(fill, forced), .bytes = fill.bytes});
    }
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return writer_.write(sync_record(as<CUpti_ActivitySynchronization>(record), forced));
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return writer_.write(allocation_record(as<CUpti_ActivityMemory3>(record)));
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: {
      const auto& call = as<CUpti_ActivityAPI>(record);
      if (call.threadId == own_thread_.load(std::memory_order_relaxed)) {
        saw_own_call_ = true;
        return;
      }
      if (is_left_out(record)) return;
      if (call.returnValue != 0) instruments_.on_failure_recorded({domain_of(record), call.cbid});
      const ApiCallRecord copy{.name = writer_.name_at(api_name),
                               .thread = call.threadId,
                               .start = call.start,
                               .end = call.end,
                               .correlation = call.correlationId,
                               .result = call.returnValue};
      const StackId stack = stacks_ != nullptr ? stacks_->find(call.correlationId) : kNoStack;
      if (stack == kNoStack) return writer_.write(copy);
      return writer_.write(CallWithStackRecord{.stack = stack, .call = copy});
    }
    default:
      return;  // a kind that CUPTI switched on beside one of ours
  }
}

}  // namespace kernwire::probe
