#include "agent/capture/cuda_decoder.h"

#include <fmt/format.h>

#include <cmath>

#include "agent/host/run_clock.h"
#include "common/cuda/kernel_names.h"
#include "common/os/clock.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

// A time further than this from the run is garbage, not clock error.
constexpr int64_t kTimeTolerance = int64_t{24} * 3600 * kSecond;
constexpr int64_t kLaunchPatience = 2 * kSecond;
constexpr size_t kMostWaiting = 100'000;
constexpr uint32_t kMaxDevices = 1024;
constexpr size_t kMaxContexts = 1 << 16;
constexpr size_t kRememberedAllocations = 64;
// CUpti_ActivitySynchronizationType
constexpr uint8_t kEventSync = 1;
constexpr uint8_t kStreamSync = 3;

std::vector<Name> names_of(std::initializer_list<const char*> texts) {
  return {texts.begin(), texts.end()};
}

// CUPTI's enumerations begin with "unknown".
const Name* name_at(const std::vector<Name>& names, size_t value) {
  return value >= 1 && value <= names.size() ? &names[value - 1] : nullptr;
}

int64_t id_or_null(uint32_t id) {
  return id == probe::kNoId ? kNull : id;
}

int64_t count_or_null(uint64_t value) {
  return std::max(static_cast<int64_t>(value), kNull);
}

int64_t nonzero_or_null(uint64_t value) {
  return value == 0 ? kNull : count_or_null(value);
}

std::string uuid_text(const std::array<uint8_t, 16>& uuid) {
  if (uuid == std::array<uint8_t, 16>{}) return {};
  const std::string digits = hex({reinterpret_cast<const char*>(uuid.data()), uuid.size()});
  return fmt::format("GPU-{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4),
                     digits.substr(12, 4), digits.substr(16, 4), digits.substr(20));
}

}  // namespace

CudaDecoder::CudaDecoder(Outbox& outbox, Windows& windows, ProcessEvidence& observed,
                         DeviceNumbering numbering)
    : outbox_(outbox),
      windows_(windows),
      observed_(observed),
      numbering_(std::move(numbering)),
      earliest_time_(std::max<int64_t>(1, run_time_ns() - kTimeTolerance)),
      latest_time_(run_time_ns() + kTimeTolerance),
      directions_(names_of(
          {"HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"})),
      memory_kinds_(names_of(
          {"pageable", "pinned", "device", "array", "managed", "device_static", "managed_static"})),
      sync_kinds_(names_of({"event", "stream_wait_event", "stream", "context"})),
      operations_(names_of({"allocate", "free"})),
      unnamed_kernel_(std::make_shared<ProbeName>("(unnamed)")) {}

int64_t CudaDecoder::time_of(uint64_t cupti_time) const {
  const auto time = static_cast<int64_t>(cupti_time + clock_offset_);
  return cupti_time != 0 && time >= earliest_time_ && time <= latest_time_ ? time : kNull;
}

Span CudaDecoder::span_of(uint64_t start, uint64_t end, bool forced) const {
  const int64_t from = time_of(start);
  const int64_t to = time_of(end);
  if (forced && end == 0) return {from, kUnfinished};
  return {from, from != kNull && to >= from ? to - from : kNull};
}

int64_t CudaDecoder::physical_device(uint32_t ordinal) {
  if (ordinal >= kMaxDevices) return kNull;
  if (ordinal >= devices_.size()) devices_.resize(ordinal + 1, kNull);
  if (devices_[ordinal] == kNull) devices_[ordinal] = numbering_({}, ordinal);
  return devices_[ordinal];
}

GpuWork CudaDecoder::work_of(const probe::GpuFields& gpu) {
  return {span_of(gpu.start, gpu.end, gpu.forced != 0),
          {observed_.process, physical_device(gpu.device), id_or_null(gpu.context),
           id_or_null(gpu.stream)},
          nonzero_or_null(gpu.correlation),
          nonzero_or_null(gpu.graph),
          nonzero_or_null(gpu.graph_node)};
}

void CudaDecoder::count_time_faults(Span span, const std::string& name) {
  if (span.duration == kNull) ++observed_.invalid_times;
  if (span.duration == kUnfinished) observed_.unfinished_work.add(name);
}

template <typename Finish>
void CudaDecoder::admit(const GpuWork& work, Finish finish) {
  const auto correlation = static_cast<uint32_t>(work.correlation);
  if (const auto keep = windows_.keeps_gpu_work(work.span, correlation, false)) {
    finish(*keep);
  } else {
    waiting_.push_back({work.span, correlation, monotonic_ns(), std::move(finish)});
  }
}

void CudaDecoder::settle(bool process_ended) {
  if (samples_ && process_ended) samples_->finish();
  latest_time_ = run_time_ns() + kTimeTolerance;
  polls_.settle(process_ended);
  const int64_t overdue = monotonic_ns() - kLaunchPatience;
  const bool crowded = waiting_.size() > kMostWaiting;
  std::erase_if(waiting_, [&](const Waiting& work) {
    const bool now = process_ended || crowded || work.since < overdue;
    const auto keep = windows_.keeps_gpu_work(work.span, work.correlation, now);
    if (keep) work.finish(*keep);
    outbox_.ship_if_full();
    return keep.has_value();
  });
}

void CudaDecoder::add(const probe::KernelRecord& kernel, const NameTable& names) {
  const GpuWork work = work_of(kernel.gpu);
  const LaunchShape shape{{kernel.grid[0], kernel.grid[1], kernel.grid[2]},
                          {kernel.block[0], kernel.block[1], kernel.block[2]},
                          kernel.registers,
                          kernel.static_shared_bytes,
                          kernel.dynamic_shared_bytes,
                          kernel.configured_shared_bytes,
                          kernel.local_bytes_per_thread};
  admit(work, [this, work, shape,
               name = names[kernel.name] ? names[kernel.name] : unnamed_kernel_](bool keep) {
    ++(keep ? observed_.kernels : observed_.kernels_outside_windows);
    if (!keep) return;
    if (work.span.duration < 0) {
      count_time_faults(work.span, short_kernel_name(demangle(name->text())));
    }
    outbox_.records().add_kernel(work, *name, shape);
  });
}

void CudaDecoder::add(const probe::MetricRecord& metric, const NameTable& names) {
  if (samples_) samples_->add_metric(metric, names.text(metric.name));
}

// The probe measures only while it is recording, so the windows need not be checked.
void CudaDecoder::add(const probe::MeasuredRecord& kernel, const NameTable& names) {
  if (!samples_) return;
  GpuWork work = work_of(kernel.gpu);
  work.span = {time_of(kernel.gpu.start - clock_offset_), kNull};
  const auto known = [](int32_t value) { return std::max<int64_t>(value, kNull); };
  const LaunchShape shape{.grid = {kernel.grid[0], kernel.grid[1], kernel.grid[2]},
                          .block = {kernel.block[0], kernel.block[1], kernel.block[2]},
                          .registers = known(kernel.registers),
                          .static_shared_bytes = known(kernel.static_shared_bytes),
                          .dynamic_shared_bytes = kernel.dynamic_shared_bytes,
                          .local_bytes_per_thread = known(kernel.local_bytes_per_thread)};
  samples_->add_launch(kernel,
                       {work, names[kernel.name] ? names[kernel.name] : unnamed_kernel_, shape});
}

void CudaDecoder::add(const probe::MemcpyRecord& copy, const NameTable&) {
  const GpuWork work = work_of(copy.gpu);
  const Copy details{name_at(directions_, copy.direction), count_or_null(copy.bytes),
                     name_at(memory_kinds_, copy.source_kind),
                     name_at(memory_kinds_, copy.destination_kind)};
  admit(work, [this, work, details](bool keep) {
    if (!keep) return;
    count_time_faults(work.span, "memcpy");
    outbox_.records().add_memcpy(work, details);
  });
}

void CudaDecoder::add(const probe::MemsetRecord& fill, const NameTable&) {
  const GpuWork work = work_of(fill.gpu);
  admit(work, [this, work, bytes = count_or_null(fill.bytes)](bool keep) {
    if (!keep) return;
    count_time_faults(work.span, "memset");
    outbox_.records().add_memset(work, bytes);
  });
}

void CudaDecoder::add(const probe::SyncRecord& sync, const NameTable&) {
  probe::GpuFields gpu = sync.gpu;
  const auto device = context_devices_.find(gpu.context);
  if (device != context_devices_.end()) gpu.device = device->second;
  const GpuWork work = work_of(gpu);
  if (!windows_.keeps_host_event(work.span)) return;
  const auto keep = [this, work, kind = name_at(sync_kinds_, sync.type), event = sync.event] {
    count_time_faults(work.span, "synchronisation");
    outbox_.records().add_sync(work, kind, id_or_null(event));
    outbox_.ship_if_full();
  };
  const bool may_be_poll = (sync.type == kEventSync || sync.type == kStreamSync) && gpu.end != 0;
  may_be_poll ? polls_.add_sync(gpu.correlation, keep) : keep();
}

void CudaDecoder::add(const probe::ApiCallRecord& call, const NameTable& names, int64_t stack) {
  // A call with no end had not returned.
  const Span span = span_of(call.start, call.end, call.start != 0);
  windows_.remember_call(call.correlation, span.start);
  const ProbeName* name = names[call.name].get();
  using ApiRole = ProbeName::ApiRole;
  const ApiRole role = name != nullptr ? name->api_role() : ApiRole::kOther;
  polls_.add_call(call.correlation, role == ApiRole::kPoll);
  if (role == ApiRole::kAllocation && span.duration != kUnfinished) {
    observed_.allocation_calls.add(name->as_api_call().text(), span.start, call.correlation,
                                   call.result);
  }
  if (!windows_.keeps_host_event(span)) return;
  ++observed_.api_calls;
  if (role == ApiRole::kBeginCapture) observed_.captures_graphs = true;
  // A runtime launch may also show as the driver launch inside it, under the same correlation.
  if ((role == ApiRole::kLaunch || role == ApiRole::kGraphLaunch) &&
      std::exchange(recent_launches_[call.correlation % recent_launches_.size()],
                    call.correlation) != call.correlation) {
    if (call.result != 0) {
      count_failure(call.correlation, {call.result, name->is_of_runtime()});
    } else if (role == ApiRole::kLaunch) {
      ++observed_.launches;
    }
  }
  if (span.duration == kNull) ++observed_.invalid_times;
  outbox_.records().add_api_call(span, {observed_.process, call.thread},
                                 name != nullptr ? &name->as_api_call() : nullptr,
                                 nonzero_or_null(call.correlation), call.result, stack);
}

// A failed launch is reported twice: at once by its callback, and later by its call's record.
// Either report may be missing.
void CudaDecoder::count_failure(uint32_t correlation, const CudaError& error) {
  if (failures_told_once_.erase(correlation) > 0) return;
  observed_.failed_launches.count_one(error);
  if (correlation != 0) failures_told_once_.insert(correlation);
  if (failures_told_once_.size() > kMostWaiting)
    failures_told_once_.erase(failures_told_once_.begin());
}

void CudaDecoder::add(const probe::FailedLaunchRecord& launch, const NameTable& names) {
  if (!windows_.keeps_host_event({std::max<int64_t>(launch.time, 0), 0})) return;
  const CudaError error{launch.result, launch.is_of_runtime != 0};
  count_failure(launch.correlation, error);
  if (launch.kernel == 0) return;
  observed_.failed_launches.name_one(error, short_kernel_name(demangle(names.text(launch.kernel))));
}

// CUPTI may report an allocation or a release once for each context on the device.
bool CudaDecoder::is_twin(const probe::AllocationRecord& allocation) {
  const auto same = [&](const probe::AllocationRecord& other) {
    return other.correlation == allocation.correlation && other.address == allocation.address &&
           other.operation == allocation.operation && other.device == allocation.device;
  };
  if (std::ranges::any_of(recent_allocations_, same)) return true;
  recent_allocations_.push_back(allocation);
  if (recent_allocations_.size() > kRememberedAllocations) recent_allocations_.pop_front();
  return false;
}

void CudaDecoder::add(const probe::AllocationRecord& allocation, const NameTable&) {
  if (is_twin(allocation)) return;
  const int64_t time = time_of(allocation.time);
  if (!windows_.keeps_host_event({time, 0})) return;
  outbox_.records().add_allocation(
      time,
      {observed_.process, physical_device(allocation.device), id_or_null(allocation.context),
       id_or_null(allocation.stream)},
      {name_at(operations_, allocation.operation), count_or_null(allocation.address),
       count_or_null(allocation.bytes), name_at(memory_kinds_, allocation.memory_kind),
       nonzero_or_null(allocation.correlation)});
}

void CudaDecoder::add(const probe::DeviceRecord& device, const NameTable& names) {
  if (device.ordinal >= kMaxDevices) return;
  const std::string uuid = uuid_text(device.uuid);
  if (device.ordinal >= devices_.size()) devices_.resize(device.ordinal + 1, kNull);
  devices_[device.ordinal] = numbering_(uuid, device.ordinal);
  observed_.gpus[device.ordinal].device = devices_[device.ordinal];
  observed_.gpus[device.ordinal].uuid = uuid;
  if (device.name != 0) observed_.gpus[device.ordinal].name = names.text(device.name);

  using v1::Device;
  Device& fact = *outbox_.facts().add_devices();
  fact.set_device(devices_[device.ordinal]);
  if (!uuid.empty()) fact.set_uuid(uuid);
  if (device.name != 0) fact.set_name(names.text(device.name));
  if (device.major >= 0) {
    fact.set_compute_capability(fmt::format("{}.{}", device.major, device.minor));
  }
  const auto set = [&fact](void (Device::*setter)(int64_t), int64_t value) {
    if (value >= 0) (fact.*setter)(value);
  };
  set(&Device::set_memory_bytes, device.memory_bytes);
  set(&Device::set_sm_count, device.sm_count);
  set(&Device::set_warp_size, device.warp_size);
  set(&Device::set_max_threads_per_block, device.max_threads_per_block);
  set(&Device::set_max_threads_per_sm, device.max_threads_per_sm);
  set(&Device::set_max_blocks_per_sm, device.max_blocks_per_sm);
  set(&Device::set_registers_per_block, device.registers_per_block);
  set(&Device::set_registers_per_sm, device.registers_per_sm);
  set(&Device::set_shared_bytes_per_block, device.shared_bytes_per_block);
  set(&Device::set_shared_bytes_per_sm, device.shared_bytes_per_sm);
  set(&Device::set_optin_shared_bytes_per_block, device.optin_shared_bytes_per_block);
  set(&Device::set_reserved_shared_bytes_per_block, device.reserved_shared_bytes_per_block);
}

void CudaDecoder::add(const probe::ContextRecord& context, const NameTable&) {
  observed_.has_context = true;
  const auto ordinal = static_cast<uint32_t>(context.device);
  if (ordinal < kMaxDevices) observed_.gpus[ordinal].has_context = true;
  if (context_devices_.size() >= kMaxContexts) context_devices_.clear();
  context_devices_[context.context] = ordinal;
}

}  // namespace kernwire::agent
