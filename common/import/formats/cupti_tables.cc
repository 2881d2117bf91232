#include "common/import/formats/cupti_tables.h"

#include <fmt/format.h>

#include "common/text/text.h"

namespace kernwire::readers {
namespace {

// The writer keeps this as NULL, and notes it.
constexpr int64_t kImpossible = std::numeric_limits<int64_t>::min();
constexpr size_t kUuidBytes = 16;

int64_t nonzero(int64_t value) {
  return value == 0 ? kNull : value;
}

// nvprof stores the bytes, and nsys the text.
std::string uuid_text(std::string_view stored) {
  if (stored.size() != kUuidBytes) return "GPU-" + fact_text(stored);
  const std::string digits = hex(stored);
  return fmt::format("GPU-{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4),
                     digits.substr(12, 4), digits.substr(16, 4), digits.substr(20));
}

}  // namespace

CuptiTables::CuptiTables(Database& database, SourceWriter& writer, const char* strings_table,
                         const char* strings_key, int64_t origin)
    : database_(database),
      writer_(writer),
      strings_table_(strings_table),
      strings_key_(strings_key),
      origin_(origin) {}

const Name* CuptiTables::string(std::optional<int64_t> id) {
  if (!id) return nullptr;
  const auto [entry, is_new] = strings_.try_emplace(*id);
  if (is_new) {
    const std::string text = database_.look_up(strings_table_, strings_key_, *id).value_or("");
    if (!text.empty() && text != "-- null --") entry->second = writer_.name(text);
  }
  return entry->second;
}

const Name& CuptiTables::unnamed_kernel() {
  return *writer_.name("(unnamed)");
}

int64_t CuptiTables::time(std::optional<int64_t> stored) const {
  if (!stored) return kNull;
  // CUPTI leaves 0 where it had no room for a time.
  if (*stored == 0 && origin_ == 0) return kImpossible;
  return *stored >= -origin_ && *stored < kLatestTime - origin_ ? origin_ + *stored : kImpossible;
}

Span CuptiTables::span(std::optional<int64_t> start, std::optional<int64_t> end) const {
  const int64_t from = time(start);
  const int64_t to = time(end);
  if (from == kNull || to == kNull) return {from, kNull};
  return {from, from >= 0 && to >= from ? to - from : kImpossible};
}

int64_t CuptiTables::id(const Row& row, const char* column) {
  const int64_t value = row.count(column);
  return value == std::numeric_limits<uint32_t>::max() ? kNull : value;
}

GpuWork CuptiTables::work(const Row& row, int64_t process, int64_t device) const {
  const int64_t context = nonzero(id(row, "contextId"));
  return {span(row.integer("start"), row.integer("end")),
          {process, device, context, context != kNull ? id(row, "streamId") : kNull},
          nonzero(row.count("correlationId")),
          nonzero(row.count("graphId")),
          nonzero(row.count("graphNodeId"))};
}

LaunchShape CuptiTables::shape(const Row& row) {
  return {{row.count("gridX"), row.count("gridY"), row.count("gridZ")},
          {row.count("blockX"), row.count("blockY"), row.count("blockZ")},
          row.count("registersPerThread"),
          row.count("staticSharedMemory"),
          row.count("dynamicSharedMemory"),
          row.count("sharedMemoryExecuted"),
          row.count("localMemoryPerThread")};
}

const Name* CuptiTables::name_at(std::initializer_list<std::string_view> names, int64_t number) {
  return number >= 1 && number <= std::ssize(names) ? writer_.name(names.begin()[number - 1])
                                                    : nullptr;
}

const Name* CuptiTables::direction(int64_t kind) {
  return name_at({"HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"},
                 kind);
}

const Name* CuptiTables::memory_kind(int64_t kind) {
  return name_at(
      {"pageable", "pinned", "device", "array", "managed", "device_static", "managed_static"},
      kind);
}

void CuptiTables::remember_event(const Row& row, int64_t process) {
  event_records_[{process, id(row, "eventId"), row.count("correlationId")}] = id(row, "streamId");
}

void CuptiTables::add_sync(const GpuWork& work, int64_t kind, int64_t event) {
  // A wait refers to the latest earlier record of its event.
  WaitedEvent waited;
  const auto later = event_records_.lower_bound({work.lane.process, event, work.correlation});
  if (event != kNull && later != event_records_.begin()) {
    const auto& [key, stream] = *std::prev(later);
    const auto& [process, recorded_event, correlation] = key;
    if (process == work.lane.process && recorded_event == event) waited = {stream, correlation};
  }
  writer_.add_sync(work, name_at({"event", "stream_wait_event", "stream", "context"}, kind), event,
                   waited);
}

v1::Device& CuptiTables::describe_device(const Row& row, int64_t device) {
  using v1::Device;
  Device& fact = writer_.describe_device(device);
  const auto either = [&row](const char* newer, const char* older) {
    return std::max(row.count(newer), row.count(older));
  };
  const auto set = [&fact](void (Device::*setter)(int64_t), int64_t value) {
    if (value > 0) (fact.*setter)(value);
  };
  if (const auto uuid = row.text("uuid"); uuid && !uuid->empty()) fact.set_uuid(uuid_text(*uuid));
  if (const int64_t major = either("computeMajor", "computeCapabilityMajor"); major > 0) {
    fact.set_compute_capability(fmt::format(
        "{}.{}", major, std::max<int64_t>(0, either("computeMinor", "computeCapabilityMinor"))));
  }
  const int64_t warp_size = either("threadsPerWarp", "numThreadsPerWarp");
  const int64_t warps = either("maxWarpsPerSm", "maxWarpsPerMultiprocessor");
  int64_t threads = 0;
  if (warp_size > 0 && !__builtin_mul_overflow(warp_size, warps, &threads)) {
    set(&Device::set_max_threads_per_sm, threads);
  }
  set(&Device::set_warp_size, warp_size);
  set(&Device::set_sm_count, either("smCount", "numMultiprocessors"));
  set(&Device::set_memory_bytes, either("totalMemory", "globalMemorySize"));
  set(&Device::set_max_threads_per_block, row.count("maxThreadsPerBlock"));
  set(&Device::set_max_blocks_per_sm, either("maxBlocksPerSm", "maxBlocksPerMultiprocessor"));
  set(&Device::set_registers_per_block, row.count("maxRegistersPerBlock"));
  set(&Device::set_registers_per_sm, either("maxRegistersPerSm", "maxRegistersPerMultiprocessor"));
  set(&Device::set_shared_bytes_per_block, either("maxShmemPerBlock", "maxSharedMemoryPerBlock"));
  set(&Device::set_shared_bytes_per_sm,
      either("maxShmemPerSm", "maxSharedMemoryPerMultiprocessor"));
  set(&Device::set_optin_shared_bytes_per_block, row.count("maxShmemPerBlockOptin"));
  return fact;
}

}  // namespace kernwire::readers
