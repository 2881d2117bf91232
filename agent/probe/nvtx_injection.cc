// NVTX's entry point and function tables. We implement them ourselves, rather than through CUPTI,
// so that they work with no GPU and a range's start is safe before it ends.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstddef>
#include <initializer_list>
#include <string>

#include "agent/probe/link.h"
#include "agent/probe/nvtx_recorder.h"
#include "agent/probe/system.h"
#include "agent/probe/tracer.h"

namespace kernwire::probe::nvtx {
namespace {

// Not wcstombs, which would depend on the program's locale.
void append_utf8(std::string& text, uint32_t c) {
  if (c > 0x10FFFF) c = 0xFFFD;
  const int extra = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  constexpr std::array<uint32_t, 4> kLead = {0x00, 0xC0, 0xE0, 0xF0};
  text.push_back(static_cast<char>(kLead.at(extra) | c >> (6 * extra)));
  for (int i = extra - 1; i >= 0; --i)
    text.push_back(static_cast<char>(0x80 | (c >> 6 * i & 0x3F)));
}

// A message in any of NVTX's forms, valid for the length of the call.
class Message {
 public:
  explicit Message(const char* ascii) { assign(ascii); }
  explicit Message(const wchar_t* wide) { assign(wide); }
  explicit Message(const nvtxEventAttributes_t* event) {
    if (event == nullptr) return;
    if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) assign(event->message.ascii);
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) assign(event->message.unicode);
    if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED &&
        event->message.registered != nullptr) {
      text_ = *reinterpret_cast<const Text*>(event->message.registered);
    }
  }
  Message(const Message&) = delete;

  const Text& text() const { return text_; }

 private:
  void assign(const char* ascii) {
    if (ascii != nullptr) text_ = Text::of(ascii);
  }
  void assign(const wchar_t* wide) {
    if (wide == nullptr) return;
    guarded([&] {
      for (; *wide != 0 && converted_.size() < kMaxNameLength; ++wide) {
        append_utf8(converted_, static_cast<uint32_t>(*wide));
      }
      text_ = Text::of(converted_);
    });
  }

  std::string converted_;
  Text text_;
};

// Domain and string handles are the Text that register_text() returned.
template <typename From>
void domain_mark(const Text* domain, From message) {
  mark(domain, Message(message).text());
}
template <typename From>
nvtxRangeId_t domain_start(const Text* domain, From message) {
  return start_range(domain, Message(message).text());
}
template <typename From>
int domain_push(const Text* domain, From message) {
  if constexpr (std::is_same_v<From, const char*>) {
    return push(domain, message);
  } else {
    return push(domain, Message(message).text());
  }
}
void domain_end(const Text*, nvtxRangeId_t id) {
  end_range(id);
}

template <auto Function, typename... Arguments>
auto in_default_domain(Arguments... arguments) {
  return Function(nullptr, arguments...);
}

template <typename From>
const Text* register_string(const Text*, From message) {
  const Text* handle = nullptr;
  guarded([&] { handle = register_text(Message(message).text().text); });
  return handle;
}

void write_label(bool is_stream, uint32_t id, const Message& name) {
  Link* link = Link::get();
  if (link == nullptr) return;
  link->write_control(name.text().text, [&](NameId text) {
    return LabelRecord{.is_stream = static_cast<uint8_t>(is_stream), .name = text, .id = id};
  });
}

template <typename From>
void name_thread(uint32_t thread, From name) {
  // Many programs pass pthread_self() where NVTX asks for the kernel's id.
  if (thread == static_cast<uint32_t>(pthread_self())) thread = current_thread_id();
  guarded([&] { write_label(false, thread, Message(name)); });
}

template <typename From>
void name_stream(void* stream, From name) {
  guarded([&] {
    if (const auto id = stream_id(stream)) write_label(true, *id, Message(name));
  });
}

struct Entry {
  template <typename Function>
  Entry(unsigned id, Function* function)
      : id(id), function(reinterpret_cast<NvtxFunctionPointer>(function)) {}

  unsigned id;
  NvtxFunctionPointer function;
};

void fill(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module,
          std::initializer_list<Entry> entries) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks.GetModuleFunctionTable(module, &table, &size) == 0 || table == nullptr) return;
  for (const Entry& entry : entries) {
    if (entry.id < size && table[entry.id] != nullptr) *table[entry.id] = entry.function;
  }
}

void fill_tables(const NvtxExportTableCallbacks& callbacks) {
  using Ex = const nvtxEventAttributes_t*;
  using A = const char*;
  using W = const wchar_t*;
  fill(callbacks, NVTX_CB_MODULE_CORE,
       {{NVTX_CBID_CORE_MarkEx, &in_default_domain<domain_mark<Ex>, Ex>},
        {NVTX_CBID_CORE_MarkA, &in_default_domain<domain_mark<A>, A>},
        {NVTX_CBID_CORE_MarkW, &in_default_domain<domain_mark<W>, W>},
        {NVTX_CBID_CORE_RangeStartEx, &in_default_domain<domain_start<Ex>, Ex>},
        {NVTX_CBID_CORE_RangeStartA, &in_default_domain<domain_start<A>, A>},
        {NVTX_CBID_CORE_RangeStartW, &in_default_domain<domain_start<W>, W>},
        {NVTX_CBID_CORE_RangeEnd, &end_range},
        {NVTX_CBID_CORE_RangePushEx, &in_default_domain<domain_push<Ex>, Ex>},
        {NVTX_CBID_CORE_RangePushA, &in_default_domain<domain_push<A>, A>},
        {NVTX_CBID_CORE_RangePushW, &in_default_domain<domain_push<W>, W>},
        {NVTX_CBID_CORE_RangePop, &in_default_domain<pop>},
        {NVTX_CBID_CORE_NameOsThreadA, &name_thread<A>},
        {NVTX_CBID_CORE_NameOsThreadW, &name_thread<W>}});
  fill(callbacks, NVTX_CB_MODULE_CORE2,
       {{NVTX_CBID_CORE2_DomainMarkEx, &domain_mark<Ex>},
        {NVTX_CBID_CORE2_DomainRangeStartEx, &domain_start<Ex>},
        {NVTX_CBID_CORE2_DomainRangeEnd, &domain_end},
        {NVTX_CBID_CORE2_DomainRangePushEx, &domain_push<Ex>},
        {NVTX_CBID_CORE2_DomainRangePop, &pop},
        {NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<A>},
        {NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<W>},
        {NVTX_CBID_CORE2_DomainCreateA, &in_default_domain<register_string<A>, A>},
        {NVTX_CBID_CORE2_DomainCreateW, &in_default_domain<register_string<W>, W>}});
  fill(callbacks, NVTX_CB_MODULE_CUDA,
       {{NVTX_CBID_CUDA_NameCuStreamA, &name_stream<A>},
        {NVTX_CBID_CUDA_NameCuStreamW, &name_stream<W>}});
  fill(callbacks, NVTX_CB_MODULE_CUDART,
       {{NVTX_CBID_CUDART_NameCudaStreamA, &name_stream<A>},
        {NVTX_CBID_CUDART_NameCudaStreamW, &name_stream<W>}});
}

// NVTX's description of an extension, which 12.1's headers lack.
struct ExtensionSegment {
  size_t id;
  size_t slot_count;
  intptr_t* slots;
};
struct Extension {
  uint16_t nvtx_version;
  uint16_t size;
  uint16_t module;
  uint16_t compatibility;
  size_t segment_count;
  ExtensionSegment* segments;
};

// These share their stacks with the core calls: NCCL pushes with one kind and pops with the other.
// A payload needs its schema to be read, so an event that has nothing else gets no name.
void fill_payload_table(const Extension& extension) {
  constexpr uint16_t kPayloadModule = 2;
  if (extension.module != kPayloadModule || extension.segment_count == 0) return;
  using Payloads = const void*;
  const std::initializer_list<Entry> entries = {
      {2, +[](const Text* domain, Payloads, size_t) { mark(domain, {}); }},
      {3, +[](const Text* domain, Payloads, size_t) { return push(domain, Text{}); }},
      {4, +[](const Text* domain, Payloads, size_t) { return pop(domain); }},
      {5, +[](const Text* domain, Payloads, size_t) { return start_range(domain, {}); }},
      {6, +[](const Text*, nvtxRangeId_t id, Payloads, size_t) { end_range(id); }},
      {7, +[](const Text*) { return uint8_t{1}; }}};  // whether the domain is enabled
  const ExtensionSegment& segment = *extension.segments;
  for (const Entry& entry : entries) {
    if (entry.id < segment.slot_count) {
      segment.slots[entry.id] = reinterpret_cast<intptr_t>(entry.function);
    }
  }
}

}  // namespace
}  // namespace kernwire::probe::nvtx

// Called once for each executable or library that uses NVTX. It loads nothing, since the program
// may not have loaded its own libcupti yet, and returns 1, since 0 would make NVTX unload us.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks != nullptr) kernwire::probe::nvtx::fill_tables(*callbacks);
  return 1;
}

// The same for each extension of NVTX that it uses.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(
    const void* extension) {
  using namespace kernwire::probe::nvtx;
  if (extension != nullptr) fill_payload_table(*static_cast<const Extension*>(extension));
  return 1;
}
