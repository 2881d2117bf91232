// The databases that `nvprof -o` and the Visual Profiler write. Each holds one process.

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "common/import/formats/cupti_tables.h"
#include "common/import/formats/nvidia_files.h"
#include "common/schema/notes.h"

namespace kernwire::readers {
namespace {

using Row = Database::Row;

struct CallName {
  int64_t id;
  const char* text;
};

// kDriverCalls and kRuntimeCalls, from CUPTI's headers. An id never changes its meaning.
#include "cupti_calls.inc"

enum ObjectKind { kProcess = 1, kThread = 2, kStream = 5 };
enum MarkerFlag { kInstant = 1, kStart = 2, kEnd = 4 };

// An object's id is a process and a thread, or a device, a context and a stream.
int64_t object_id(const Row& row, size_t part) {
  const std::string_view bytes = row.text("objectId").value_or("");
  uint32_t id = 0;
  if (bytes.size() < (part + 1) * sizeof id) return kNull;
  std::memcpy(&id, bytes.data() + part * sizeof id, sizeof id);
  return le32toh(id);
}

class NvprofReader {
 public:
  NvprofReader(Database& database, SourceWriter& writer)
      : database_(database), writer_(writer), tables_(database, writer, "StringTable", "_id_", 0) {}

  void read() {
    read_devices();
    for (const char* table : {"CONCURRENT_KERNEL", "KERNEL", "CDP_KERNEL"}) {
      scan(table, &NvprofReader::add_kernel);
    }
    for (const char* table : {"MEMCPY", "MEMCPY2"}) scan(table, &NvprofReader::add_memcpy);
    scan("MEMSET", &NvprofReader::add_memset);
    read_calls("RUNTIME", kRuntimeCalls, "runtime");
    read_calls("DRIVER", kDriverCalls, "driver");
    read_syncs();
    read_markers();
    scan("MEMORY", &NvprofReader::add_allocation);
    scan("UNIFIED_MEMORY_COUNTER", &NvprofReader::add_migration);
    scan("OVERHEAD", &NvprofReader::add_overhead);
    scan("NAME", &NvprofReader::add_name);
    for (const char* table : {"EVENT", "METRIC"}) scan(table, &NvprofReader::note_counters);
  }

 private:
  void scan(std::string_view kind, const std::function<void(const Row&)>& visit) {
    database_.scan(fmt::format("CUPTI_ACTIVITY_KIND_{}", kind), visit);
  }

  void scan(std::string_view kind, void (NvprofReader::*add)(const Row&)) {
    scan(kind, [this, add](const Row& row) { (this->*add)(row); });
  }

  GpuWork work_of(const Row& row) {
    return tables_.work(row, process_, CuptiTables::id(row, "deviceId"));
  }

  void read_devices() {
    scan("DEVICE", [this](const Row& row) {
      if (row.count("id") == kNull) return;
      v1::Device& fact = tables_.describe_device(row, row.count("id"));
      const Name* name = tables_.string(row.integer("name"));
      if (name != nullptr) fact.set_name(fact_text(name->text()));
    });
  }

  void add_kernel(const Row& row) {
    const Name* name = tables_.string(row.integer("name"));
    writer_.add_kernel(work_of(row), name != nullptr ? *name : tables_.unnamed_kernel(),
                       CuptiTables::shape(row));
  }

  void add_memcpy(const Row& row) {
    writer_.add_memcpy(work_of(row), {tables_.direction(row.count("copyKind")), row.count("bytes"),
                                      tables_.memory_kind(row.count("srcKind")),
                                      tables_.memory_kind(row.count("dstKind"))});
  }

  void add_memset(const Row& row) {
    writer_.add_memset(work_of(row), row.count("bytes"),
                       tables_.memory_kind(row.count("memoryKind")));
  }

  void read_calls(const char* table, std::span<const CallName> known, const char* library) {
    std::map<int64_t, const Name*> names;
    for (const CallName& call : known) names[call.id] = writer_.name(call.text);
    scan(table, [&](const Row& row) {
      const int64_t id = row.count("cbid");
      const Name*& name = names[id];
      if (name == nullptr) name = writer_.name(fmt::format("({} call {})", library, id));
      // Thread ids are unsigned, but were stored signed.
      const auto thread = row.integer("threadId");
      writer_.add_api_call(tables_.span(row.integer("start"), row.integer("end")),
                           {process_, thread ? static_cast<uint32_t>(*thread) : kNull}, name,
                           row.count("correlationId"), row.count("returnValue"));
      set_pid(row.count("processId"));
    });
  }

  void read_syncs() {
    std::map<int64_t, int64_t> devices;
    scan("CONTEXT",
         [&](const Row& row) { devices[row.count("contextId")] = row.count("deviceId"); });
    scan("CUDA_EVENT", [this](const Row& row) { tables_.remember_event(row, process_); });
    scan("SYNCHRONIZATION", [&](const Row& row) {
      const auto device = devices.find(row.count("contextId"));
      tables_.add_sync(
          tables_.work(row, process_, device != devices.end() ? device->second : kNull),
          row.count("type"), CuptiTables::id(row, "cudaEventId"));
    });
  }

  // A range is two rows with one id, in either order.
  void read_markers() {
    struct Halves {
      std::optional<int64_t> start, end;
      int64_t end_thread = kNull;
      Range range;
    };
    std::map<int64_t, Halves> open;
    const auto add = [this](Halves& halves) {
      halves.range.span = tables_.span(halves.start, halves.end);
      if (!halves.end) halves.range.span.duration = kUnfinished;
      // The file does not tell the styles apart, but only a start/end range can change threads.
      const bool nests = !halves.end || halves.end_thread == halves.range.thread.thread;
      nests ? writer_.add_range(halves.range) : writer_.add_unnested_range(halves.range);
    };
    scan("MARKER", [&](const Row& row) {
      const int64_t flags = row.integer("flags").value_or(0);
      const auto time = row.integer("timestamp");
      const Range range{{},
                        {process_, object_id(row, 1)},
                        tables_.string(row.integer("name")),
                        tables_.string(row.integer("domain")),
                        writer_.name("nvtx")};
      if ((flags & kInstant) != 0) {
        writer_.add_mark(tables_.time(time), range.thread, range.name, range.domain);
      }
      if ((flags & (kStart | kEnd)) == 0) return;
      Halves& halves = open[row.count("id")];
      if ((flags & kStart) != 0) {
        halves.start = time;
        halves.range = range;
      } else {
        halves.end = time;
        halves.end_thread = range.thread.thread;
      }
      if (!halves.start || !halves.end) return;
      add(halves);
      open.erase(row.count("id"));
    });
    for (auto& [id, halves] : open) {
      if (halves.start) add(halves);
    }
  }

  void add_allocation(const Row& row) {
    const LaneKey lane = work_of(row).lane;
    for (const auto& [column, operation] : {std::pair{"start", "allocate"}, {"end", "free"}}) {
      if (row.count(column) <= 0) continue;
      writer_.add_allocation(row.count(column), lane,
                             {writer_.name(operation), row.count("address"), row.count("bytes"),
                              tables_.memory_kind(row.count("memoryKind"))});
    }
  }

  // Of the counters' kinds, the first two are bytes that moved.
  void add_migration(const Row& row) {
    const int64_t kind = row.count("counterKind");
    if ((kind != 1 && kind != 2) || row.count("value") == kNull) return;
    const LaneKey lane{process_, row.count(kind == 1 ? "dstId" : "srcId")};
    const std::string direction = kind == 1 ? "HtoD" : "DtoH";
    writer_.add_sample(tables_.time(row.integer("start")), lane,
                       {writer_.name("unified_memory_" + direction + "_bytes"),
                        static_cast<double>(row.count("value"))});
    writer_.add_side_activity(tables_.span(row.integer("start"), row.integer("end")), lane,
                              "migration_ns:" + direction);
  }

  void add_overhead(const Row& row) {
    static const std::map<int64_t, std::string> kKinds = {{1, "Driver Compiler"},
                                                          {1 << 16, "Buffer Flush"},
                                                          {2 << 16, "Instrumentation"},
                                                          {3 << 16, "Resource"}};
    const auto kind = kKinds.find(row.count("overheadKind"));
    writer_.add_side_activity(tables_.span(row.integer("start"), row.integer("end")), {process_},
                              "overhead_ns:" + (kind != kKinds.end() ? kind->second : "Unknown"));
  }

  void add_name(const Row& row) {
    const Name* name = tables_.string(row.integer("name"));
    const int64_t kind = row.count("objectKind");
    if (name == nullptr) return;
    if (kind == kProcess) {
      set_pid(object_id(row, 0));
      writer_.describe_process(process_).set_command(fact_text(name->text()));
    } else if (kind == kThread || kind == kStream) {
      writer_.label(process_, kind == kThread ? "thread" : "stream",
                    object_id(row, kind == kThread ? 1 : 2), name->text());
    }
  }

  void set_pid(int64_t pid) {
    if (pid > 0) writer_.describe_process(process_).set_pid(pid);
  }

  void note_counters(const Row&) {
    writer_.note(notes::kCountersNotImported,
                 "The file's events and metrics have only numbers for names, and were left out. "
                 "`nvprof --import-profile` prints them. Collecting them slowed the kernels.");
  }

  Database& database_;
  SourceWriter& writer_;
  CuptiTables tables_;
  const int64_t process_ = writer_.process(0);
};

}  // namespace

void read_nvprof_database(Database& database, SourceWriter& writer) {
  NvprofReader(database, writer).read();
}

}  // namespace kernwire::readers
