// NVTX's functions, for the entry library's stubs. We implement them ourselves, rather than through
// CUPTI, so that they work with no GPU and a range's start is safe before it ends.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <utf8/unchecked.h>

#include <bit>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <string>

#include "agent/probe/link.h"
#include "agent/probe/nvtx_functions.h"
#include "agent/probe/nvtx_recorder.h"
#include "agent/probe/system.h"
#include "agent/probe/tracer.h"

namespace kernwire::probe::nvtx {
namespace {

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
        // Not wcstombs, which would depend on the program's locale.
        const auto code = std::bit_cast<uint32_t>(*wide);
        utf8::unchecked::append(code > 0x10FFFF ? 0xFFFD : code, std::back_inserter(converted_));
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
  // Plain text goes by its address, which finds a recent name sooner.
  if constexpr (std::is_same_v<From, const nvtxEventAttributes_t*>) {
    if (message != nullptr && message->messageType == NVTX_MESSAGE_TYPE_ASCII) {
      return push(domain, message->message.ascii);
    }
  }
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
  Entry(unsigned id, Function* function) : id(id), function(reinterpret_cast<void*>(function)) {}

  unsigned id;
  void* function;
};

void* find(unsigned id, std::initializer_list<Entry> entries) {
  const Entry* found = std::ranges::find(entries, id, &Entry::id);
  return found != entries.end() ? found->function : nullptr;
}

void* core_function(unsigned module, unsigned id) {
  using Ex = const nvtxEventAttributes_t*;
  using A = const char*;
  using W = const wchar_t*;
  if (module == NVTX_CB_MODULE_CORE) {
    return find(id, {{NVTX_CBID_CORE_MarkEx, &in_default_domain<domain_mark<Ex>, Ex>},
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
  }
  if (module == NVTX_CB_MODULE_CORE2) {
    return find(id, {{NVTX_CBID_CORE2_DomainMarkEx, &domain_mark<Ex>},
                     {NVTX_CBID_CORE2_DomainRangeStartEx, &domain_start<Ex>},
                     {NVTX_CBID_CORE2_DomainRangeEnd, &domain_end},
                     {NVTX_CBID_CORE2_DomainRangePushEx, &domain_push<Ex>},
                     {NVTX_CBID_CORE2_DomainRangePop, &pop},
                     {NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<A>},
                     {NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<W>},
                     {NVTX_CBID_CORE2_DomainCreateA, &in_default_domain<register_string<A>, A>},
                     {NVTX_CBID_CORE2_DomainCreateW, &in_default_domain<register_string<W>, W>}});
  }
  if (module == NVTX_CB_MODULE_CUDA) {
    return find(id, {{NVTX_CBID_CUDA_NameCuStreamA, &name_stream<A>},
                     {NVTX_CBID_CUDA_NameCuStreamW, &name_stream<W>}});
  }
  if (module == NVTX_CB_MODULE_CUDART) {
    return find(id, {{NVTX_CBID_CUDART_NameCudaStreamA, &name_stream<A>},
                     {NVTX_CBID_CUDART_NameCudaStreamW, &name_stream<W>}});
  }
  return nullptr;
}

// These share their stacks with the core calls: NCCL pushes with one kind and pops with the other.
// A payload needs its schema to be read, so an event that has nothing else gets no name.
void* payload_function(unsigned id) {
  using Payloads = const void*;
  return find(id,
              {{2, +[](const Text* domain, Payloads, size_t) { mark(domain, {}); }},
               {3, +[](const Text* domain, Payloads, size_t) { return push(domain, Text{}); }},
               {4, +[](const Text* domain, Payloads, size_t) { return pop(domain); }},
               {5, +[](const Text* domain, Payloads, size_t) { return start_range(domain, {}); }},
               {6, +[](const Text*, nvtxRangeId_t id, Payloads, size_t) { end_range(id); }},
               {7, +[](const Text*) { return uint8_t{1}; }}});  // whether the domain is enabled
}

}  // namespace
}  // namespace kernwire::probe::nvtx

// It loads nothing, since the program may not have loaded its own libcupti yet.
extern "C" __attribute__((visibility("default"))) void* KernwireNvtxFunction(unsigned module,
                                                                             unsigned id) {
  using namespace kernwire::probe;
  return module == kPayloadModule ? nvtx::payload_function(id) : nvtx::core_function(module, id);
}
