#include "common/import/formats/kineto_stacks.h"

#include <optional>
#include <ranges>

#include "common/import/formats/python_frames.h"

namespace kernwire::readers {
namespace {

using Clue = KinetoStacks::Clue;
using Kind = Clue::Kind;

// A backward operator finds its forward one among this many of the latest.
constexpr size_t kForwardOperatorsKept = 1 << 18;
constexpr int64_t kNotNumbered = -2;

// A frame or an operator that has begun.
struct Scope {
  Span span;
  const Name* text = nullptr;
  int64_t sequence = kNull;
  // A backward operator's is its forward stack. Any other's is its own.
  int64_t stack = kNotNumbered;

  int64_t end() const { return span.start + span.duration; }
};

// Scopes of one kind on one thread, outermost first.
class Scopes {
 public:
  void open(const Scope& scope) {
    close_until(scope.span.start);
    scopes_.push_back(scope);
  }

  // The open scopes, up to the innermost that lasts for all of `span`. Time must not go back.
  std::span<Scope> around(Span span) {
    close_until(span.start);
    const int64_t end = span.start + std::max<int64_t>(span.duration, 0);
    size_t count = scopes_.size();
    while (count > 0 && scopes_[count - 1].end() < end) --count;
    return {scopes_.data(), count};
  }

 private:
  void close_until(int64_t time) {
    while (!scopes_.empty() && scopes_.back().end() <= time) scopes_.pop_back();
  }

  std::vector<Scope> scopes_;
};

struct Thread {
  Scopes frames;
  Scopes call_stacks;
  Scopes backward;
};

template <typename Map>
void forget_oldest(Map& by_rising_number) {
  if (by_rising_number.size() > kForwardOperatorsKept)
    by_rising_number.erase(by_rising_number.begin());
}

// Follows the threads of one process through time.
class Replay {
 public:
  Replay(SourceWriter& writer, int64_t process)
      : writer_(writer), process_(process), frames_(writer, process) {}

  int64_t process() const { return process_; }

  void add(const Clue& clue) {
    Thread& thread = threads_[clue.thread.thread];
    switch (clue.kind) {
      case Kind::kFrame:
        return thread.frames.open({clue.span, clue.text});
      case Kind::kCallStack:
        return thread.call_stacks.open({clue.span, clue.text});
      case Kind::kBackward:
        return begin_backward(thread, clue);
      case Kind::kForward:
        return remember_forward(thread, clue);
      case Kind::kFlowStart:
        flows_[clue.number] = origin_of(thread, clue.span);
        return forget_oldest(flows_);
      case Kind::kFlowEnd:
        return follow_flow(thread, clue);
      case Kind::kCall:
        return writer_.put_back({clue.span, clue.thread, clue.text, clue.number, clue.result},
                                stack_of_call(thread, clue.span));
    }
  }

 private:
  struct Forward {
    int64_t thread = kNull;  // kNull once two threads have used its sequence number
    int64_t stack = kNull;
  };

  // Of the operators that share a sequence number, the last one made the graph's node.
  void remember_forward(Thread& thread, const Clue& clue) {
    Forward& forward =
        forwards_.try_emplace(clue.number, Forward{clue.thread.thread}).first->second;
    forward = forward.thread == clue.thread.thread
                  ? Forward{forward.thread, origin_of(thread, {clue.span.start})}
                  : Forward{};
    forget_oldest(forwards_);
  }

  void begin_backward(Thread& thread, const Clue& clue) {
    const auto forward = forwards_.find(clue.number);
    thread.backward.open({.span = clue.span,
                          .sequence = clue.number,
                          .stack = forward != forwards_.end() ? forward->second.stack : kNull});
  }

  // Each thread counts its own sequence numbers, so only a flow tells two forward threads apart.
  // It ends at the node's operator, which is inside the engine's operator of the same number.
  void follow_flow(Thread& thread, const Clue& clue) {
    const auto flow = flows_.extract(clue.number);
    const std::span<Scope> open = thread.backward.around(clue.span);
    if (flow.empty()) return;
    for (Scope& scope : open | std::views::reverse | std::views::take(2)) {
      if (scope.sequence == open.back().sequence) scope.stack = flow.mapped();
    }
  }

  // Null unless the thread is in a backward operator whose forward stack is known.
  static const Scope* backward_around(Thread& thread, Span span) {
    const std::span<Scope> open = thread.backward.around(span);
    return !open.empty() && open.back().stack != kNull ? &open.back() : nullptr;
  }

  // A checkpoint runs its forward operators again in the backward pass. They lead to its own line.
  int64_t origin_of(Thread& thread, Span span) {
    const Scope* backward = backward_around(thread, span);
    return backward != nullptr ? backward->stack : own_stack(thread, span);
  }

  int64_t stack_of_call(Thread& thread, Span span) {
    const Scope* backward = backward_around(thread, span);
    if (backward == nullptr) return own_stack(thread, span);
    // Frames that began before the operator only say who called backward().
    return writer_.stack(process_, frames_since(backward->span.start, thread, span),
                         backward->stack);
  }

  int64_t own_stack(Thread& thread, Span span) {
    std::span<Scope> open = thread.frames.around(span);
    if (open.empty()) open = thread.call_stacks.around(span);
    if (open.empty()) return kNull;
    int64_t& stack = open.back().stack;
    if (stack == kNotNumbered) stack = writer_.stack(process_, frames_since(0, thread, span));
    return stack;
  }

  // Innermost first.
  std::vector<int64_t> frames_since(int64_t time, Thread& thread, Span span) {
    std::vector<int64_t> numbers;
    for (const Scope& frame : thread.frames.around(span) | std::views::reverse) {
      if (frame.span.start < time || numbers.size() == SourceWriter::kMaxStackDepth) break;
      numbers.push_back(frames_.frame(*frame.text));
    }
    const std::span<Scope> stated = thread.call_stacks.around(span);
    if (!numbers.empty() || stated.empty() || stated.back().span.start < time) return numbers;
    return frames_.call_stack(*stated.back().text);
  }

  SourceWriter& writer_;
  const int64_t process_;
  PythonFrames frames_;
  std::unordered_map<int64_t, Thread> threads_;
  std::map<int64_t, Forward> forwards_;  // by sequence number
  std::map<int64_t, int64_t> flows_;     // forward stacks, by id
};

// Old versions list record_function() among the operators. Its stack is where the block was
// entered, which is not where the block's calls were made.
bool is_of_annotation(std::string_view call_stack) {
  return call_stack.substr(0, call_stack.find(';')).find("autograd/profiler.py(") !=
         std::string_view::npos;
}

}  // namespace

void KinetoStacks::add(const Clue& clue) {
  const auto is_time = [](int64_t value) { return value >= 0 && value < kLatestTime; };
  if (is_time(clue.span.start) && is_time(clue.span.duration)) clues_.add(clue);
}

void KinetoStacks::add_frame(const Range& frame) {
  has_frames_ = true;
  add({Kind::kFrame, frame.thread, frame.span, frame.name});
}

void KinetoStacks::add_operator(const KinetoEvent& event, ThreadKey thread) {
  if (const std::string_view stack = event.text("Call stack");
      !stack.empty() && !is_of_annotation(stack)) {
    has_frames_ = true;
    add({Kind::kCallStack, thread, event.span, writer_.name(stack)});
  }
  if (const int64_t sequence = event.count("Sequence number"); sequence != kNull) {
    add({event.count("Fwd thread id") > 0 ? Kind::kBackward : Kind::kForward, thread, event.span,
         nullptr, sequence});
  }
}

void KinetoStacks::add_flow(const KinetoEvent& event, ThreadKey thread) {
  const auto id = scaled_integer(event.id);
  if (!id) return;
  add({event.phase == "s" ? Kind::kFlowStart : Kind::kFlowEnd,
       thread,
       {event.span.start, 0},
       nullptr,
       *id});
}

void KinetoStacks::finish() {
  if (!has_frames_) return;
  SpilledSorter<Clue> by_time;
  clues_.drain([&by_time](const Clue& clue) { by_time.add(clue); });
  writer_.take_api_calls([&by_time](const ApiCall& call) {
    by_time.add({Kind::kCall, call.thread, call.span, call.name, call.correlation, call.result});
  });
  std::optional<Replay> replay;
  by_time.drain([&](const Clue& clue) {
    if (!replay || replay->process() != clue.thread.process)
      replay.emplace(writer_, clue.thread.process);
    replay->add(clue);
  });
}

}  // namespace kernwire::readers
