#include "agent/probe/nvtx_recorder.h"

#include <pthread.h>

#include <string>
#include <utility>
#include <vector>

#include "agent/probe/link.h"
#include "agent/probe/quick_clock.h"
#include "agent/probe/recent_names.h"
#include "agent/probe/system.h"
#include "agent/probe/tracer.h"

namespace kernwire::probe::nvtx {
namespace {

// Set in a stack entry or a range id that opened a capture range.
constexpr uint32_t kCapturingPush = uint32_t{1} << 31;
constexpr uint64_t kCapturingRange = uint64_t{1} << 62;
constexpr size_t kMaxDepth = 1 << 16;

struct RangeStack {
  const Text* domain = nullptr;
  std::vector<uint32_t> serials;
  int64_t beyond_limit = 0;
};

struct ThreadState {
  explicit ThreadState(Link& link)
      : link(link), writer(link, link.new_writer_id()), clock(link.header().clock_is_tsc != 0) {}

  RangeStack& stack_for(const Text* domain) {
    for (RangeStack& stack : stacks) {
      if (stack.domain == domain) return stack;
    }
    return add_stack(domain);
  }

  [[gnu::noinline]] RangeStack& add_stack(const Text* domain) {
    return stacks.emplace_back(RangeStack{domain});
  }

  RangeName name_of(const Text& text) { return {writer.name(text), link.captures_nvtx(text.text)}; }

  RangeName name_of(const char* text) {
    if (text == nullptr) return {};
    const RangeName* recent = names.find(text);
    return recent != nullptr ? *recent : learn_name(text);
  }

  [[gnu::noinline]] RangeName learn_name(const char* text) {
    const Text made = Text::of(text);
    const RangeName name = name_of(made);
    if (name.id != 0) names.remember(made.text, name);
    return name;
  }

  Link& link;
  int& error = errno;  // cached, since finding errno is a call into libc
  Writer writer;
  QuickClock<> clock;
  std::vector<RangeStack> stacks;
  uint32_t next_serial = 0;
  RecentNames names;
};

struct ThreadSlot {
  ThreadState* state;
  volatile bool busy;
};
thread_local ThreadSlot this_thread;

pthread_key_t thread_end_key;
pthread_once_t thread_end_once = PTHREAD_ONCE_INIT;
bool has_thread_end_key = false;
std::atomic<uint64_t> next_range_id = 1;

void end_thread(void*) {
  ThreadState* state = std::exchange(this_thread.state, nullptr);
  if (state != nullptr) state->writer.finish();
  delete state;
}

// Null if there is no agent.
[[gnu::noinline]] ThreadState* begin_thread() {
  ThreadState* state = nullptr;
  guarded_lightly([&] {
    Link* link = Link::get();
    if (link == nullptr) return;
    pthread_once(&thread_end_once,
                 [] { has_thread_end_key = pthread_key_create(&thread_end_key, end_thread) == 0; });
    this_thread.state = state = new ThreadState(*link);
    if (has_thread_end_key) pthread_setspecific(thread_end_key, state);
  });
  return state;
}

ThreadSlot& slot_of_this_thread() {
  ThreadSlot* slot = &this_thread;
  // Otherwise the compiler asks the loader for the address again at each use.
  asm("" : "+r"(slot));
  return *slot;
}

// Runs `record` with this thread's state, unless there is no agent.
template <typename Record>
void with_thread(Record record) {
  ThreadSlot& slot = slot_of_this_thread();
  if (slot.busy) [[unlikely]] {
    // A signal handler has interrupted one NVTX call with another.
    if (const Link* link = Link::existing()) link->count_loss(kUnrecordable);
    return;
  }
  slot.busy = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  ThreadState* state = slot.state;
  // After a fork, the state that we inherited is the parent's.
  if (state == nullptr || &state->link != Link::existing()) [[unlikely]] {
    state = begin_thread();
  }
  if (state != nullptr) {
    const auto work = [&] {
      if (state->writer.begin_record()) state->names.clear();
      record(*state);
    };
    guarded_lightly(work, state->error);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  slot.busy = false;
}

NameId domain_id(Writer& writer, const Text* domain) {
  return domain == nullptr ? 0 : writer.name(*domain);
}

void write_event(Writer& writer, Kind kind, uint32_t serial, NameId name, NameId domain,
                 int64_t time) {
  writer.write(NvtxRecord{static_cast<uint8_t>(kind), serial & kSerialMask, name, domain, time});
}

// The time at which a range begins. Tracing is switched on first, since that is slow.
int64_t begin_range(ThreadState& thread, bool captures) {
  if (captures) trace_for_capture_range();
  const int64_t time = thread.clock.now();
  if (captures) thread.link.enter_capture(time);
  return time;
}

[[gnu::flatten]] int end_top(const Text* domain, Kind how, int64_t time) {
  int level = -1;
  with_thread([&](ThreadState& thread) {
    if (time == kNow) time = thread.clock.now();
    RangeStack& stack = thread.stack_for(domain);
    if (stack.beyond_limit > 0) {
      --stack.beyond_limit;
      level = kMaxDepth;
    } else if (!stack.serials.empty()) {
      const uint32_t serial = stack.serials.back();
      stack.serials.pop_back();
      level = static_cast<int>(stack.serials.size());
      if ((serial & kCapturingPush) != 0) thread.link.leave_capture(time);
      write_event(thread.writer, how, serial, 0, 0, time);
    }
  });
  return level;
}

template <typename Name>
[[gnu::flatten]] int push_named(const Text* domain, const Name& text) {
  int level = -1;
  with_thread([&](ThreadState& thread) {
    RangeStack& stack = thread.stack_for(domain);
    level = static_cast<int>(stack.serials.size());
    if (stack.serials.size() == kMaxDepth) {
      ++stack.beyond_limit;
      return thread.link.count_loss(kUnrecordable);
    }
    const auto [name_id, captures] = thread.name_of(text);
    const uint32_t serial = thread.next_serial++ & kSerialMask;
    stack.serials.push_back(serial | (captures ? kCapturingPush : 0));
    const NameId domain_name = domain_id(thread.writer, domain);
    write_event(thread.writer, Kind::kPush, serial, name_id, domain_name,
                begin_range(thread, captures));
  });
  return level;
}

}  // namespace

const Text* register_text(std::string_view text) {
  struct Registered : Text {
    std::string storage;
  };
  // Free of locks, so that a fork can't leave it stuck.
  constexpr size_t kSlots = 1 << 18;
  constexpr size_t kLongestSearch = 256;
  static std::array<std::atomic<const Text*>, kSlots> slots;
  static const Text kOverflow = Text::of("(more names than Kernwire can register)");

  auto added = std::make_unique<Registered>();
  added->storage = text.substr(0, kMaxNameLength);
  static_cast<Text&>(*added) = Text::of(added->storage);
  for (size_t step = 0; step < kLongestSearch; ++step) {
    const Text* held = nullptr;
    if (slots[(added->key / 2 + step) % kSlots].compare_exchange_strong(held, added.get())) {
      return added.release();
    }
    if (held->text == added->text) return held;
  }
  return &kOverflow;
}

int push(const Text* domain, const Text& name) {
  return push_named(domain, name);
}

int push(const Text* domain, const char* name) {
  return push_named(domain, name);
}

int pop(const Text* domain) {
  return pop_at(domain, kNow);
}

int pop_at(const Text* domain, int64_t time) {
  return end_top(domain, Kind::kPop, time);
}

void withdraw(const Text* domain) {
  end_top(domain, Kind::kWithdraw, kNow);
}

void add_range(const Text* domain, const Text& name, int64_t start, uint32_t thread) {
  with_thread([&](ThreadState& caller) {
    const int64_t end = caller.clock.now();
    caller.writer.write(WholeRangeRecord{.name = caller.writer.name(name),
                                         .domain = domain_id(caller.writer, domain),
                                         .thread = thread,
                                         .start = start,
                                         .end = end});
  });
}

uint64_t start_range(const Text* domain, const Text& name) {
  uint64_t id = next_range_id.fetch_add(1, std::memory_order_relaxed);
  with_thread([&](ThreadState& thread) {
    const bool captures = thread.link.captures_nvtx(name.text);
    if (captures) id |= kCapturingRange;
    thread.writer.write(NvtxSpanRecord{Kind::kRangeStart, thread.writer.name(name),
                                       domain_id(thread.writer, domain),
                                       begin_range(thread, captures), id});
  });
  return id;
}

void end_range(uint64_t id) {
  with_thread([&](ThreadState& thread) {
    const int64_t time = thread.clock.now();
    if ((id & kCapturingRange) != 0) thread.link.leave_capture(time);
    thread.writer.write(NvtxSpanRecord{Kind::kRangeEnd, 0, 0, time, id});
  });
}

void mark(const Text* domain, const Text& name) {
  with_thread([&](ThreadState& thread) {
    const int64_t time = thread.clock.now();
    const NameId name_id = thread.writer.name(name);
    write_event(thread.writer, Kind::kMark, 0, name_id, domain_id(thread.writer, domain), time);
  });
}

}  // namespace kernwire::probe::nvtx
