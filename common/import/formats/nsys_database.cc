// Nsight Systems' SQLite exports. Any table or column may be absent.

#include <fmt/format.h>

#include <algorithm>

#include "common/import/formats/cupti_tables.h"
#include "common/import/formats/nsys_ids.h"
#include "common/import/formats/nsys_stacks.h"
#include "common/import/formats/nvidia_files.h"
#include "common/import/formats/text_table.h"
#include "common/schema/notes.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

using Row = Database::Row;

// A row of this class holds a call's backtrace, and repeats that call.
constexpr int64_t kBacktraceClass = 67;

enum NvtxEvent {
  kMark = 34,
  kThreadName = 39,
  kPushPop = 59,
  kStartEnd = 60,
  kTextMark = 65,
  kTextPushPop = 70,
  kTextStartEnd = 71,
  kDomainName = 75,
};

int64_t session_start(Database& database) {
  int64_t start = 0;
  database.scan("TARGET_INFO_SESSION_START_TIME",
                [&](const Row& row) { start = row.count("utcEpochNs"); });
  return start > 0 && start < kLatestTime ? start : 0;
}

// As nsys's own reports show it: they drop _v3020, but neither _v2 nor _v11060.
std::string_view without_version(std::string_view name) {
  constexpr size_t kSuffixBytes = std::string_view("_v3020").size();
  if (name.size() <= kSuffixBytes) return name;
  const std::string_view suffix = name.substr(name.size() - kSuffixBytes);
  if (suffix.starts_with("_v") && parse_integer(suffix.substr(2))) name.remove_suffix(kSuffixBytes);
  return name;
}

// By CUPTI's numbers. Older files, such as those of 2023.1, have numbers of their own, even where
// they list CUPTI's as the meaning. The stream and the event that a row names tell which it is.
int64_t sync_kind(const Row& row) {
  enum Kind { kEvent = 1, kStreamWaitEvent, kStream, kContext };
  const int64_t stated = row.count("syncType");
  if (!row.integer("streamId") || !row.integer("eventId")) return stated;
  const bool has_stream = CuptiTables::id(row, "streamId") != kNull;
  const bool has_event = CuptiTables::id(row, "eventId") != kNull;
  if (stated == kEvent && !has_stream && !has_event) return kContext;
  if (stated == kStreamWaitEvent && !has_stream && has_event) return kEvent;
  if (stated == kContext && has_stream && has_event) return kStreamWaitEvent;
  return stated;
}

class NsysReader {
 public:
  NsysReader(Database& database, SourceWriter& writer, int64_t origin)
      : database_(database),
        writer_(writer),
        tables_(database, writer, "StringIds", "id", origin) {}

  void read() {
    read_devices();
    scan("CUPTI_ACTIVITY_KIND_KERNEL", &NsysReader::add_kernel);
    scan("CUPTI_ACTIVITY_KIND_MEMCPY", &NsysReader::add_memcpy);
    scan("CUPTI_ACTIVITY_KIND_MEMSET", &NsysReader::add_memset);
    scan("CUPTI_ACTIVITY_KIND_RUNTIME", &NsysReader::add_api_call);
    stacks_.finish_calls();
    scan("CUDA_GPU_MEMORY_USAGE_EVENTS", &NsysReader::add_allocation);
    read_syncs();
    scan("NVTX_EVENTS", &NsysReader::remember_domain);
    scan("NVTX_EVENTS", &NsysReader::add_nvtx);
    scan("PROFILER_OVERHEAD", &NsysReader::add_overhead);
    scan("CUPTI_ACTIVITY_KIND_OVERHEAD", &NsysReader::add_overhead);
    stacks_.read_samples([this](const Row& row) { return thread_of(row); });
    read_names();
    note_whole_graphs();
    note_graphics_work();
  }

 private:
  void scan(std::string_view table, void (NsysReader::*add)(const Row&)) {
    database_.scan(table, [this, add](const Row& row) { (this->*add)(row); });
  }

  int64_t process(int64_t pid) {
    const auto [entry, is_new] = processes_.try_emplace(pid);
    if (is_new) {
      entry->second = writer_.process(pid);
      if (pid != kNull) writer_.describe_process(entry->second).set_pid(pid);
    }
    return entry->second;
  }

  ThreadKey thread_of(const Row& row) {
    const auto id = row.integer("globalTid");
    return {process(pid_in(id)), tid_in(id)};
  }

  GpuWork work_of(const Row& row) {
    const int64_t pid = pid_in(row.integer("globalPid"));
    int64_t device = CuptiTables::id(row, "deviceId");
    auto known = physical_devices_.find({pid, device});
    if (known == physical_devices_.end()) known = physical_devices_.find({kNull, device});
    if (known != physical_devices_.end()) device = known->second;
    return tables_.work(row, process(pid), device);
  }

  // Records name a GPU by CUDA's ordinal, and the table of GPUs by nsys's own number. nvidia-smi's
  // is neither: it follows the bus.
  void read_devices() {
    std::vector<std::pair<std::string, int64_t>> by_bus;
    database_.scan("TARGET_INFO_GPU", [&](const Row& row) {
      by_bus.emplace_back(lower_case(row.text("busLocation").value_or("")), row.count("id"));
    });
    std::ranges::sort(by_bus);
    std::map<int64_t, int64_t> physical;
    for (const auto& [bus, id] : by_bus) physical.try_emplace(id, std::ssize(physical));

    const auto describe = [this](const Row& row, int64_t device) {
      v1::Device& fact = tables_.describe_device(row, device);
      if (const auto name = row.text("name")) fact.set_name(fact_text(*name));
    };
    database_.scan("TARGET_INFO_GPU", [&](const Row& row) {
      const int64_t device = physical[row.count("id")];
      describe(row, device);
      const int64_t ordinal = row.count("cuDevice");
      if (ordinal != kNull) physical_devices_[{kNull, ordinal}] = device;
      physical_devices_.try_emplace({kNull, row.count("id")}, device);
    });
    database_.scan("TARGET_INFO_CUDA_GPU", [&](const Row& row) {
      if (row.count("deviceId") == kNull) return;
      physical_devices_.erase({kNull, row.count("deviceId")});
      describe(row, row.count("deviceId"));
    });
    database_.scan("TARGET_INFO_CUDA_DEVICE", [&](const Row& row) {
      const auto device = physical.find(row.count("gpuId"));
      if (device == physical.end()) return;
      physical_devices_[{row.count("pid"), row.count("cudaId")}] = device->second;
    });
  }

  void add_kernel(const Row& row) {
    const Name* short_name = tables_.string(row.integer("shortName"));
    const Name* demangled = tables_.string(row.integer("demangledName"));
    const Name* name = tables_.string(row.integer("mangledName"));
    if (name == nullptr) name = demangled != nullptr ? demangled : short_name;
    writer_.add_kernel(work_of(row), name != nullptr ? *name : tables_.unnamed_kernel(),
                       CuptiTables::shape(row), demangled, short_name);
  }

  // nsys counts from 0 where CUPTI counts from 1.
  const Name* memory_kind(const Row& row, const char* column) {
    return tables_.memory_kind(std::min<int64_t>(row.count(column), kNsysIdMask) + 1);
  }

  void add_memcpy(const Row& row) {
    static const std::map<int64_t, const char*> kMigrations = {
        {11, "HtoD"}, {12, "DtoH"}, {13, "DtoD"}};
    const int64_t kind = row.count("copyKind");
    Copy copy{tables_.direction(kind), row.count("bytes"), memory_kind(row, "srcKind"),
              memory_kind(row, "dstKind")};
    GpuWork work = work_of(row);
    if (const auto migration = kMigrations.find(kind); migration != kMigrations.end()) {
      copy.direction = writer_.name(migration->second);
      copy.source_kind = copy.destination_kind = writer_.name("managed");
      work.correlation = kNull;
    }
    writer_.add_memcpy(work, copy);
  }

  void add_memset(const Row& row) {
    writer_.add_memset(work_of(row), row.count("bytes"), memory_kind(row, "memKind"));
  }

  // A backtrace is not a call, but nsys lists it as one, and our cuda_api_sum must match nsys's.
  void add_backtrace(const Row& row, const Name* call) {
    const Span span = tables_.span(row.integer("start"), row.integer("end"));
    stacks_.add_backtrace(thread_of(row), row.count("correlationId"), row.count("callchainId"));
    if (call == nullptr || span.duration < 0) return;
    writer_.add_sample(span.start, {thread_of(row).process},
                       {writer_.name("backtrace_ns:" + std::string(without_version(call->text()))),
                        static_cast<double>(span.duration)});
  }

  void add_api_call(const Row& row) {
    const Name* name = tables_.string(row.integer("nameId"));
    if (row.count("eventClass") == kBacktraceClass) return add_backtrace(row, name);
    const int64_t correlation = row.count("correlationId");
    stacks_.add_call({tables_.span(row.integer("start"), row.integer("end")), thread_of(row),
                      name != nullptr ? writer_.name(without_version(name->text())) : nullptr,
                      correlation != 0 ? correlation : kNull, row.count("returnValue")},
                     row.count("callchainId"));
  }

  void add_allocation(const Row& row) {
    const GpuWork work = work_of(row);
    writer_.add_allocation(
        work.span.start, work.lane,
        {writer_.name(row.count("memoryOperationType") == 1 ? "free" : "allocate"),
         row.count("address"), row.count("bytes"), memory_kind(row, "memKind"), work.correlation});
  }

  void read_syncs() {
    database_.scan("CUPTI_ACTIVITY_KIND_CUDA_EVENT", [this](const Row& row) {
      tables_.remember_event(row, process(pid_in(row.integer("globalPid"))));
    });
    database_.scan("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", [this](const Row& row) {
      tables_.add_sync(work_of(row), sync_kind(row), CuptiTables::id(row, "eventId"));
    });
  }

  const Name* nvtx_text(const Row& row) {
    const auto text = row.text("text");
    return text ? writer_.name(*text) : tables_.string(row.integer("textId"));
  }

  void remember_domain(const Row& row) {
    if (row.count("eventType") != kDomainName) return;
    domains_[{thread_of(row).process, row.count("domainId")}] = nvtx_text(row);
  }

  void add_nvtx(const Row& row) {
    Range range{tables_.span(row.integer("start"), row.integer("end")), thread_of(row),
                nvtx_text(row), nullptr, writer_.name("nvtx")};
    if (!row.integer("end")) range.span.duration = kUnfinished;
    const auto domain = domains_.find({range.thread.process, row.count("domainId")});
    if (domain != domains_.end()) range.domain = domain->second;
    switch (row.count("eventType")) {
      case kPushPop:
      case kTextPushPop:
        return writer_.add_range(range);
      case kStartEnd:
      case kTextStartEnd:
        return writer_.add_unnested_range(range);
      case kMark:
      case kTextMark:
        return writer_.add_mark(range.span.start, range.thread, range.name, range.domain);
      case kThreadName:
        if (range.name != nullptr) named_threads_[row.count("globalTid")] = range.name;
        return;
      default:
        return;
    }
  }

  // The file lists every process of the machine. Only those with records are kept.
  v1::Process* recorded(int64_t pid) {
    const auto known = processes_.find(pid);
    return known != processes_.end() ? &writer_.describe_process(known->second) : nullptr;
  }

  void add_overhead(const Row& row) {
    const v1::Process* owner = recorded(pid_in(row.integer("globalTid")));
    if (owner == nullptr) return;
    const Name* name = tables_.string(row.integer("nameId"));
    writer_.add_side_activity(
        tables_.span(row.integer("start"), row.integer("end")), {owner->process()},
        fmt::format("overhead_ns:{}", name != nullptr ? name->text() : "Unknown"));
  }

  void name_thread(int64_t global_id, const Name& name) {
    v1::Process* owner = recorded(pid_in(global_id));
    if (owner == nullptr) return;
    writer_.label(owner->process(), "thread", tid_in(global_id), name.text());
    // This is how nsys marked ranks before it had a table of them.
    constexpr std::string_view kRank = "MPI Rank ";
    if (!name.text().starts_with(kRank)) return;
    const auto rank = parse_integer(name.text().substr(kRank.size()));
    if (rank && *rank >= 0) owner->set_rank(*rank);
  }

  void read_names() {
    database_.scan("ThreadNames", [this](const Row& row) {
      if (recorded(pid_in(row.integer("globalTid"))) == nullptr) return;
      const Name* name = tables_.string(row.integer("nameId"));
      if (name != nullptr) named_threads_.try_emplace(row.count("globalTid"), name);
    });
    for (const auto& [global_id, name] : named_threads_) name_thread(global_id, *name);
    database_.scan("MPI_RANKS", [this](const Row& row) {
      v1::Process* owner = recorded(pid_in(row.integer("globalTid")));
      if (owner != nullptr && row.count("rank") != kNull) owner->set_rank(row.count("rank"));
    });
    database_.scan("PROCESSES", [this](const Row& row) {
      v1::Process* described = recorded(row.count("pid"));
      const auto name = row.text("name");
      if (described != nullptr && name) described->set_command(fact_text(*name));
    });
    database_.scan("TARGET_INFO_NVTX_CUDA_STREAM", [this](const Row& row) {
      const v1::Process* owner = recorded(row.count("processId"));
      if (owner == nullptr || row.count("streamId") == kNull) return;
      writer_.label(owner->process(), "stream", row.count("streamId"),
                    row.text("name").value_or(""));
    });
    database_.scan("TARGET_INFO_SYSTEM_ENV", [this](const Row& row) {
      const std::string_view host = row.text("value").value_or("");
      if (row.text("name") == "Hostname" && host != "UNKNOWN") writer_.set_host(host);
    });
  }

  void note_graphics_work() {
    for (const char* table : {"VULKAN_WORKLOAD", "OPENGL_WORKLOAD", "DX12_WORKLOAD"}) {
      if (!database_.has(table)) continue;
      writer_.explain_missing_work(fmt::format(
          "The file has no CUDA kernel. Kernwire does not read the graphics work in its table {}.",
          table));
    }
  }

  void note_whole_graphs() {
    int64_t launches = 0;
    database_.scan("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", [&](const Row&) { ++launches; });
    if (launches == 0) return;
    writer_.explain_missing_work("All of the file's kernels ran inside CUDA graphs.");
    writer_.note(notes::kGraphsNotTraced,
                 fmt::format("nsys recorded {} without the work inside, so totals lack that work "
                             "and its time reads as idle. Record with --cuda-graph-trace=node.",
                             counted(launches, "CUDA graph launch", "CUDA graph launches")));
  }

  Database& database_;
  SourceWriter& writer_;
  CuptiTables tables_;
  NsysStacks stacks_{database_, tables_, writer_};
  std::map<int64_t, int64_t> processes_;  // ordinals, by pid
  // By pid, or kNull for any process, and CUDA's ordinal.
  std::map<std::pair<int64_t, int64_t>, int64_t> physical_devices_;
  std::map<std::pair<int64_t, int64_t>, const Name*> domains_;  // by process and id
  std::map<int64_t, const Name*> named_threads_;
};

}  // namespace

void read_nsys_database(Database& database, SourceWriter& writer) {
  const int64_t origin = session_start(database);
  writer.set_start(origin);
  NsysReader(database, writer, origin).read();
}

}  // namespace kernwire::readers
