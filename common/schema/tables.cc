// Every public table. After a change, `scripts/build schema-files` brings the manual and Trino's
// views up to date. Add a column at the end, since users' SQL may go by position.
#include "common/cuda/error_names.h"
#include "common/schema/table.h"

namespace kernwire::schema {
namespace {

using enum Group;
using enum Type;

constexpr Column kHost = {"host", kText};
constexpr Column kUnfinished = {"unfinished", kBoolean};
constexpr std::string_view kMemoryKinds = "`pageable`, `pinned`, `device`, `managed`…";

std::vector<Column> gpu_columns_and(std::initializer_list<Column> own) {
  std::vector<Column> all = {{"process"},    kHost,        {"rank"},        {"device"},
                             {"context"},    {"stream"},   {"correlation"}, {"graph"},
                             {"graph_node"}, {"start_ns"}, {"duration_ns"}};
  all.insert(all.end(), own);
  return all;
}

FilterKeys gpu_work_keys(std::string_view kernel = {}) {
  return {.process = "process",
          .rank = "rank",
          .device = "device",
          .time = "start_ns",
          .kernel = kernel,
          .correlation = "correlation"};
}

Drawing on_stream(std::string_view track, std::string_view category, std::string_view label_prefix,
                  std::string_view label) {
  return {.track = track,
          .category = category,
          .place = "device",
          .lane = "stream",
          .label = label,
          .label_prefix = label_prefix};
}

std::vector<Table> gpu_work() {
  return {
      {.name = "kernels",
       .group = kGpuWork,
       .doc = "One execution of a kernel",
       .columns = gpu_columns_and({
           {"name", kText, "demangled"},
           {"short_name", kText},
           {"mangled_name", kText},
           {"grid_x"},
           {"grid_y"},
           {"grid_z"},
           {"block_x"},
           {"block_y"},
           {"block_z"},
           {"registers"},
           {"static_shared_bytes"},
           {"dynamic_shared_bytes"},
           {"configured_shared_bytes"},
           {"occupancy", kReal, "[theoretical](reports.md#occupancy), 0 to 1"},
           {"local_bytes_per_thread"},
           kUnfinished,
           {"shared_bytes", kInteger, "static and dynamic together"},
           {"estimated_occupancy", kReal, "PyTorch's estimate of what was achieved"},
           {"is_communication", kBoolean},
       }),
       .is_irregular = true,
       .filter = gpu_work_keys("name"),
       .timeline = on_stream("stream", "kernel", "", "shape")},
      {.name = "memcpys",
       .group = kGpuWork,
       .doc = "A copy",
       .columns = gpu_columns_and({
           {"direction", kText, "`HtoD`, `DtoH`, `DtoD`, `PtoP`…"},
           {"bytes"},
           {"source_kind", kText, kMemoryKinds},
           {"destination_kind", kText, "as `source_kind`"},
           kUnfinished,
       }),
       .filter = gpu_work_keys(),
       .timeline = on_stream("stream", "memcpy", "Memcpy", "direction")},
      {.name = "memsets",
       .group = kGpuWork,
       .doc = "A memset",
       .columns = gpu_columns_and({{"bytes"}, {"memory_kind", kText, kMemoryKinds}, kUnfinished}),
       .filter = gpu_work_keys(),
       .timeline = on_stream("stream", "memset", "Memset", "")},
      {.name = "syncs",
       .group = kGpuWork,
       .doc = "A synchronization, timed on the host. A poll such as `cudaEventQuery` does not "
              "wait, so it is only in `api_calls`",
       .columns = gpu_columns_and({
           {"kind", kText, "`context`, `stream`, `event`, `stream_wait_event`"},
           {"event"},
           kUnfinished,
           {"waited_stream", kInteger,
            "the stream on which the event was recorded; only in imported PyTorch traces"},
           {"waited_correlation", kInteger,
            "the `correlation` of the call that recorded the event"},
       }),
       .timeline = on_stream("sync", "sync", "Sync", "kind")},
  };
}

std::vector<Table> host_activity() {
  static const std::string kErrorName = cuda_error_name_sql("name_id.text", "t.result");
  return {
      {.name = "api_calls",
       .group = kHostActivity,
       .doc = "A call of CUDA's runtime or driver",
       .columns = {{"process"},
                   {"thread"},
                   {"name", kText},
                   {"start_ns"},
                   {"duration_ns"},
                   {"correlation"},
                   {"result"},
                   kUnfinished,
                   {"stack", kInteger, "its number in `frames`; NULL if none was recorded"},
                   {"error", kText,
                    "the name of `result`, such as `cudaErrorInvalidConfiguration`; NULL if the "
                    "call succeeded",
                    kErrorName}},
       .timeline = Drawing{.track = "api", .category = "api", .place = "thread", .label = "name"}},
      {.name = "ranges",
       .group = kHostActivity,
       .doc = "A named interval on a thread, such as an NVTX range",
       .columns = {{"process"},
                   {"thread"},
                   {"kind", kText, "`nvtx` if Kernwire recorded it"},
                   {"domain", kText},
                   {"name", kText},
                   {"start_ns"},
                   {"duration_ns"},
                   {"depth", kInteger,
                    "nesting level within its domain, from 0; NULL for NVTX start/end ranges"},
                   kUnfinished},
       .timeline = Drawing{.track = "range",
                           .category = "range",
                           .place = "thread",
                           .lane = "if(depth > 127, 127, depth)",
                           .topic = "domain",
                           .label = "name"}},
      {.name = "marks",
       .group = kHostActivity,
       .doc = "A named point in time, such as an NVTX mark",
       .columns = {{"process"}, {"thread"}, {"domain", kText}, {"name", kText}, {"time_ns"}},
       .timeline =
           Drawing{.track = "mark", .category = "mark", .place = "thread", .label = "name"}},
      {.name = "allocations",
       .group = kHostActivity,
       .doc = "Memory that was allocated or freed",
       .columns = {{"process"},
                   {"device"},
                   {"time_ns"},
                   {"operation", kText, "`allocate` or `free`"},
                   {"address"},
                   {"bytes"},
                   {"memory_kind", kText},
                   {"stream"},
                   {"correlation"}},
       .timeline = Drawing{.track = "memory",
                           .place = "device",
                           .value = "coalesce(bytes, 0)::DOUBLE",
                           .topic = "memory_kind",
                           .label = "operation"}},
      {.name = "frames",
       .group = kHostActivity,
       .doc = "A frame of a call stack. Join it by `process` and `stack`",
       .columns = {{"process"},
                   {"stack"},
                   {"depth", kInteger, "0 is the innermost"},
                   {"language", kText, "`python` or `native`"},
                   {"function", kText},
                   {"file", kText},
                   {"line"},
                   {"library", kText, "the shared library or program that holds native code"}},
       .stored_as = "symbols",
       .is_irregular = true},
      {.name = "stacks",
       .group = kHostActivity,
       .doc = "A call stack",
       .columns = {{"process"},
                   {"stack"},
                   {"forward_stack", kInteger,
                    "in a backward pass, the stack of the forward operator that caused the call"}},
       .is_irregular = true},
      {.name = "cpu_samples",
       .group = kHostActivity,
       .doc = "Where a thread was at one moment",
       .columns = {{"process"},
                   {"thread"},
                   {"time_ns"},
                   {"stack", kInteger, "its number in `frames`"},
                   {"state", kText, "such as `running`; NULL if the source does not say"},
                   {"period_ns", kInteger, "the time between two samples of one thread"}},
       .filter = FilterKeys{.process = "process", .time = "time_ns"}},
      {.name = "threads",
       .group = kHostActivity,
       .doc = "The name that the program gave to a thread",
       .columns = {{"process"}, {"thread"}, {"name", kText}},
       .stored_as = "labels",
       .is_irregular = true},
      {.name = "streams",
       .group = kHostActivity,
       .doc = "The name that the program gave to a stream",
       .columns = {{"process"}, {"stream"}, {"name", kText}},
       .stored_as = "labels",
       .is_irregular = true},
  };
}

std::vector<Table> run_and_machines() {
  return {
      {.name = "sessions",
       .group = kRun,
       .doc = "A session",
       .columns = {{"name", kText},
                   {"owner", kText},
                   {"job", kText},
                   {"state", kText, "`running`, `finished`, `failed`, `cancelled`, `interrupted`"},
                   {"command", kText},
                   {"started_at", kTimestamp, "UTC"},
                   {"duration_ns"},
                   {"exit_code"},
                   {"tags", kTextMap, "`tags['model']`"},
                   {"format", kText,
                    "the format of the [imported file](import.md); NULL if Kernwire recorded the "
                    "session"}},
       .is_irregular = true},
      {.name = "processes",
       .group = kRun,
       .doc = "The program that was started, or a process that used CUDA or NVTX",
       .columns = {{"process"},
                   kHost,
                   {"pid"},
                   {"rank", kInteger, "[from the launcher](clusters.md#ranks)"},
                   {"command", kText},
                   {"exit_code"},
                   {"clock_error_ns"},
                   {"start_ns"},
                   {.name = "duration_ns", .sql = "end_ns - start_ns"},
                   {"cupti_path", kText},
                   {"cupti_version"},
                   {"driver_version"},
                   {"world_size", kInteger,
                    "the job's number of ranks, from the launcher or the imported file"}},
       .key = {"process"}},
      {.name = "devices",
       .group = kRun,
       .doc = "A GPU",
       .columns = {kHost,
                   {"device"},
                   {"uuid", kText},
                   {"name", kText},
                   {"compute_capability", kText},
                   {"sm_count"},
                   {"memory_bytes"},
                   {"warp_size"},
                   {"max_threads_per_block"},
                   {"max_threads_per_sm"},
                   {"max_blocks_per_sm"},
                   {"registers_per_block"},
                   {"registers_per_sm"},
                   {"shared_bytes_per_block"},
                   {"shared_bytes_per_sm"},
                   {"optin_shared_bytes_per_block"},
                   {"reserved_shared_bytes_per_block"}},
       .key = {"host", "device"},
       .filter = FilterKeys{.device = "device"}},
      {.name = "windows",
       .group = kRun,
       .doc = "An interval in which a process was being recorded",
       .columns = {{"process"}, {"start_ns"}, {"duration_ns"}},
       .is_irregular = true},
      {.name = "notes",
       .group = kRun,
       .doc = "A [note](troubleshooting.md)",
       .columns = {{"process", kInteger, "NULL if the note is about the whole run"},
                   {"severity", kText, "`error`, `warning` or `info`"},
                   {"code", kText},
                   {"message", kText}},
       .is_irregular = true,
       .filter = FilterKeys{.process = "process"}},
      {.name = "clock_samples",
       .group = kRun,
       .doc = "A reading of a host's [clocks](clusters.md#clocks)",
       .columns = {kHost,
                   {"realtime_ns"},
                   {"monotonic_ns"},
                   {"collector_offset_ns"},
                   {"collector_error_ns"}}},
  };
}

std::vector<Table> losses() {
  return {
      {.name = "losses",
       .group = kLosses,
       .doc = "How many records were lost for one cause",
       .columns = {{"process"}, {"cause", kText}, {"records"}},
       .is_irregular = true},
      {.name = "missing_batches",
       .group = kLosses,
       .doc =
           "Numbered [batches](formats.md#sources-and-batches) that never reached this collector",
       .columns = {{.name = "source", .type = kText, .sql = "source_id"},
                   {"first_batch"},
                   {"last_batch"}},
       .stored_as = "gaps"},
  };
}

std::vector<Table> measurements() {
  return {
      {.name = "collectives",
       .group = kMeasurements,
       .doc = "What a communication kernel did, with that kernel's device, stream and times. Only "
              "imported files have these",
       .columns = {{"process"},
                   {"correlation"},
                   {"group_name", kText},
                   {"operation", kText},
                   {"bytes", kInteger, "the larger of this rank's input and output"},
                   {"data_type", kText},
                   {"group_description", kText},
                   {"group_size"},
                   {"group_ranks", kText, "as written in the imported file"},
                   {"sequence", kInteger, "the collective's number within its group"},
                   kHost,
                   {"rank"},
                   {"device"},
                   {"stream"},
                   {"start_ns"},
                   {"duration_ns"}}},
      {.name = "counters",
       .group = kMeasurements,
       .doc = "A [hardware counter](counters.md)'s value for one launch",
       .columns = {{"process"},
                   {"correlation"},
                   {.name = "kernel", .type = kText, .sql = "shapes.name"},
                   {"metric", kText},
                   {"value", kReal},
                   {"launch", kInteger, "the launch's number among those measured in its process"},
                   {"device"},
                   {"time_ns"}},
       .filter = FilterKeys{.process = "process",
                            .device = "device",
                            .time = "time_ns",
                            .kernel = "kernel",
                            .correlation = "correlation"}},
      {.name = "samples",
       .group = kMeasurements,
       .doc = "A reading of a run's [GPU health](gpu-health.md#metrics), or a point on a curve in "
              "an imported file",
       .columns =
           {kHost, {"device"}, {"time_ns"}, {"metric", kText}, {"value", kReal}, {"process"}},
       .filter = FilterKeys{.process = "process", .device = "device", .time = "time_ns"},
       .timeline = Drawing{.track = "sample",
                           .place = "device",
                           .value = "if(isfinite(value), value, NULL)",
                           .topic = "metric"}},
  };
}

}  // namespace

const std::vector<Table>& public_tables() {
  static const auto tables = [] {
    std::vector<Table> all;
    for (const auto group : {gpu_work, host_activity, run_and_machines, losses, measurements}) {
      for (Table& table : group()) all.push_back(std::move(table));
    }
    return all;
  }();
  return tables;
}

}  // namespace kernwire::schema
