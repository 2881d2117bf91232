// For `run --stacks`: finds the stack of each launch, copy, synchronisation and allocation. The
// copier then gives its number to CUPTI's record of that call.

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "agent/probe/instruments/instrument.h"
#include "agent/probe/instruments/stacks/autograd.h"
#include "agent/probe/instruments/stacks/stack_sender.h"
#include "agent/probe/recent_stacks.h"
#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

constexpr CUpti_CallbackId kCallbackIdLimit = 2048;
// CUPTI's record of a call must come within this many later calls, trivial ones included.
constexpr size_t kRememberedCalls = 1 << 20;
constexpr size_t kRememberedCallsIfSpaceIsLimited = 1 << 17;
constexpr size_t kRememberedOperators = 1 << 17;

// By name, since every release adds some.
bool wants_stack(std::string_view call) {
  const auto has = [call](std::string_view part) { return call.find(part) != call.npos; };
  constexpr std::array kParts = {
      "Launch",          "Memcpy",     "Memset",      "MemPrefetch", "Synchronize",
      "StreamWaitEvent", "Malloc",     "MemAlloc",    "HostAlloc",   "HostRegister",
      "MemCreate",       "MemRelease", "ArrayCreate", "Free"};
  return has("Graph") ? has("GraphLaunch") : std::ranges::any_of(kParts, has);
}

struct ThreadStacks {
  explicit ThreadStacks(const Landmarks& landmarks) : native(landmarks) {}

  NativeStack native;
  PythonStack python;
  uint32_t newest_node = 0;
};

struct ThreadSlot {
  ThreadStacks* stacks;
  uint32_t correlation;
  volatile bool is_busy;
};
thread_local ThreadSlot this_thread;

class Stacks final : public Instrument {
 public:
  Stacks(const ProbeParts& parts, const Python::Search& python);

  std::vector<WantedCallback> callbacks() const override;
  void on_callback(Callback callback, const void* data) override;

 private:
  void record(ThreadSlot& slot, uint32_t correlation);
  bool walk_native(NativeStack& native);
  void count(StacklessCause cause) const { ++link_.header().stackless_calls[cause]; }

  Link& link_;
  const CuptiApi& cupti_;
  Python* const python_;
  int (*const holds_gil_)();
  const std::optional<Autograd> autograd_ = Autograd::find();
  const Landmarks landmarks_;
  RecentStacks by_correlation_;
  RecentStacks by_node_;
  StackSender sender_;
  Loader loader_{Loader::find_object_of_libc()};
  pthread_key_t thread_end_key_ = 0;
  bool has_thread_end_key_ = false;
};

Stacks::Stacks(const ProbeParts& parts, const Python::Search& python)
    : link_(parts.link),
      cupti_(parts.cupti),
      python_(python.python),
      holds_gil_(python.holds_gil),
      landmarks_{.in_probe = reinterpret_cast<uintptr_t>(wants_stack),
                 .in_cupti = reinterpret_cast<uintptr_t>(cupti_.get_version),
                 .python_loop = python_ != nullptr ? python_->evaluation_loop() : 0,
                 .autograd_loop = autograd_ ? autograd_->backward_loop() : 0},
      by_correlation_(address_space_is_limited() ? kRememberedCallsIfSpaceIsLimited
                                                 : kRememberedCalls),
      by_node_(autograd_ ? kRememberedOperators : 1),
      sender_(link_, python_, autograd_.has_value()) {
  const auto end_thread = [](void*) { delete std::exchange(this_thread.stacks, nullptr); };
  has_thread_end_key_ = pthread_key_create(&thread_end_key_, end_thread) == 0;
  parts.tracing.give_calls_stacks(by_correlation_);
}

std::vector<WantedCallback> Stacks::callbacks() const {
  std::vector<WantedCallback> calls;
  for (const auto domain : {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API}) {
    for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
      const char* name = nullptr;
      cupti_.get_callback_name(domain, id, &name);
      if (name != nullptr && wants_stack(name)) calls.push_back({{domain, id}});
    }
  }
  return calls;
}

void Stacks::on_callback(Callback, const void* data) {
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite != CUPTI_API_ENTER) return;
  ThreadSlot& slot = this_thread;
  // The runtime calls the driver under the same correlation, and both calls share one stack.
  if (std::exchange(slot.correlation, call.correlationId) == call.correlationId) return;
  if (slot.is_busy) return count(kUnsafeStack);
  slot.is_busy = true;
  try {
    record(slot, call.correlationId);
  } catch (const std::bad_alloc&) {
    count(kNoRoomForStack);
  }
  slot.is_busy = false;
}

void Stacks::record(ThreadSlot& slot, uint32_t correlation) {
  if (slot.stacks == nullptr) {
    slot.stacks = new ThreadStacks(landmarks_);
    if (has_thread_end_key_) pthread_setspecific(thread_end_key_, slot.stacks);
  }
  ThreadStacks& thread = *slot.stacks;
  const uint32_t node = autograd_ ? autograd_->newest_node() : 0;
  const bool is_first_of_node = std::exchange(thread.newest_node, node) != node;
  if (!link_.wants_records()) return;
  if (!walk_native(thread.native)) return count(kUnsafeStack);

  const Python::Reading reading(python_);
  thread.python.clear();
  if (reading.thread_state() != 0) thread.python.walk(python_->reader(), reading.thread_state());

  const auto running =
      thread.native.is_in_backward_pass() ? autograd_->running_node() : std::nullopt;
  const StackSender::Numbers numbers =
      sender_.number(thread.native, thread.python, running ? by_node_.find(*running) : kNoStack);
  if (numbers.whole == kNoStack) return count(numbers.obstacle);
  by_correlation_.put(correlation, numbers.whole);
  if (is_first_of_node) by_node_.put(node, numbers.of_operator);
}

bool Stacks::walk_native(NativeStack& native) {
  if (!native.has_room()) return false;
  native.clear();
  if (loader_.takes_a_lock() && holds_gil_ != nullptr && holds_gil_() != 0) return true;
  return native.walk(Loader::Visit(loader_));
}

}  // namespace

std::unique_ptr<Instrument> make_stacks(const ProbeParts& parts) {
  if (parts.link.header().records_stacks == 0) return nullptr;
  try {
    const Python::Search python = Python::find();
    if (!python.unknown_version.empty()) {
      parts.link.report(Status::kUnknownPython, 0, python.unknown_version);
    }
    return std::make_unique<Stacks>(parts, python);
  } catch (const std::bad_alloc&) {
    parts.link.report(Status::kNoMemoryForStacks);
    return nullptr;
  }
}

}  // namespace kernwire::probe
