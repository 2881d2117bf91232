// A CUPTI client that writes down what CUPTI does: each callback in order, and each raw record.
// CUDA_INJECTION64_PATH loads it, KERNWIRE_CUPTI names the libcupti to use, and CUPTI_WITNESS_FILE
// the file, which gets a JSON object a line.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "agent/probe/buffer_pool.h"
#include "agent/probe/cupti_api.h"
#include "agent/probe/trace_level.h"

namespace {

using namespace kernwire::probe;

CuptiApi cupti;
FILE* file = nullptr;

class Line {
 public:
  explicit Line(const char* event) : text_(std::string(R"({"event":")") + event + '"') {}
  Line(const Line&) = delete;
  ~Line() { std::fprintf(file, "%s}\n", text_.c_str()); }

  // CUPTI's names need no escapes.
  Line& text(const char* key, const char* value) {
    return value == nullptr ? *this : add(key, '"' + std::string(value) + '"');
  }
  Line& number(const char* key, uint64_t value) { return add(key, std::to_string(value)); }

 private:
  Line& add(const char* key, const std::string& value) {
    text_ += std::string(",\"") + key + "\":" + value;
    return *this;
  }

  std::string text_;
};

template <typename Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

template <typename Record>
Line& describe_work(Line& line, const char* kind, const Record& work) {
  return line.text("kind", kind)
      .number("correlation", work.correlationId)
      .number("in_graph", work.graphId != 0)
      .number("timed", work.start != 0 && work.end >= work.start);
}

void describe(Line& line, const CUpti_Activity& record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = as<CUpti_ActivityKernel9>(record);
    describe_work(line, "kernel", kernel).text("name", kernel.name);
    line.number("blocks", kernel.gridX).number("threads", kernel.blockX);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = as<CUpti_ActivityMemcpy5>(record);
    describe_work(line, "memcpy", copy).number("bytes", copy.bytes);
    line.number("direction", copy.copyKind).number("from", copy.srcKind).number("to", copy.dstKind);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const auto& fill = as<CUpti_ActivityMemset4>(record);
    describe_work(line, "memset", fill).number("bytes", fill.bytes);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION) {
    const auto& sync = as<CUpti_ActivitySynchronization>(record);
    line.text("kind", "sync").number("correlation", sync.correlationId).number("type", sync.type);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
    const auto& memory = as<CUpti_ActivityMemory3>(record);
    line.text("kind", "memory").number("correlation", memory.correlationId);
    line.number("operation", memory.memoryOperationType).number("place", memory.memoryKind);
    line.number("bytes", memory.bytes);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_RUNTIME ||
             record.kind == CUPTI_ACTIVITY_KIND_DRIVER) {
    const auto& call = as<CUpti_ActivityAPI>(record);
    const char* name = nullptr;
    cupti.get_callback_name(record.kind == CUPTI_ACTIVITY_KIND_DRIVER ? CUPTI_CB_DOMAIN_DRIVER_API
                                                                      : CUPTI_CB_DOMAIN_RUNTIME_API,
                            call.cbid, &name);
    line.text("kind", "call").number("correlation", call.correlationId).text("name", name);
    line.number("result", call.returnValue);
  }
}

void request(uint8_t** buffer, size_t* size, size_t* max_records) {
  const Line line("buffer_requested");
  *size = BufferPool::kBufferBytes;
  *buffer = static_cast<uint8_t*>(std::calloc(1, *size));
  *max_records = 0;
}

void complete(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t valid_bytes) {
  Line("buffer_completed").number("bytes", valid_bytes);
  CUpti_Activity* next = nullptr;
  bool has_next = cupti.get_next_record(buffer, valid_bytes, &next) == CUPTI_SUCCESS;
  while (has_next) {
    const CUpti_Activity& record = *next;
    has_next = cupti.get_next_record(buffer, valid_bytes, &next) == CUPTI_SUCCESS;
    const uint8_t* end = has_next ? reinterpret_cast<uint8_t*>(next) : buffer + valid_bytes;
    std::string raw;
    for (const auto* byte = reinterpret_cast<const uint8_t*>(&record); byte < end; ++byte) {
      raw += {"0123456789abcdef"[*byte >> 4], "0123456789abcdef"[*byte & 15]};
    }
    Line line("record");
    describe(line, record);
    line.text("raw", raw.c_str());
  }
  std::free(buffer);
}

void callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    Line("resource").number("id", id);
    return;
  }
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const std::string name = call.functionName;
  Line line(call.callbackSite == CUPTI_API_ENTER ? "enter" : "exit");
  line.text("name", name.c_str()).number("correlation", call.correlationId);
  // It is valid only for a kernel's launch.
  if (name.find("LaunchKernel") != std::string::npos) line.text("kernel", call.symbolName);
}

void finish() {
  cupti.flush_all(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::fflush(file);
}

}  // namespace

extern "C" int InitializeInjection() {
  const char* library = std::getenv("KERNWIRE_CUPTI");
  const char* path = std::getenv("CUPTI_WITNESS_FILE");
  file = path != nullptr ? std::fopen(path, "we") : nullptr;
  CUpti_SubscriberHandle subscriber = nullptr;
  if (file == nullptr || library == nullptr || !cupti.load(library).empty() ||
      cupti.subscribe(&subscriber, callback, nullptr) != CUPTI_SUCCESS) {
    std::fputs("CUPTI witness: check KERNWIRE_CUPTI and CUPTI_WITNESS_FILE\n", stderr);
    return 1;
  }
  uint32_t version = 0;
  cupti.get_version(&version);
  Line("injected").number("cupti", version);
  constexpr CUpti_CallbackId kIdLimit = 2048;
  for (const auto domain :
       {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_RESOURCE}) {
    for (CUpti_CallbackId id = 1; id < kIdLimit; ++id) {
      cupti.enable_callback(1, subscriber, domain, id);
    }
  }
  cupti.register_callbacks(request, complete);
  for (const CUpti_ActivityKind kind : kinds_traced_at(kEveryCall, cupti)) cupti.enable(kind);
  std::atexit(finish);
  return 1;
}
