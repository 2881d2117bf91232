#include "agent/capture/range_tracker.h"

#include <algorithm>

namespace kernwire::agent {
namespace {

// Beyond these limits the oldest range is dropped, so that a program that never ends its ranges
// can't use up our memory.
constexpr size_t kMaxUnpairedRanges = 1 << 19;
constexpr size_t kMaxDepth = 1 << 17;

bool same_domain(const SharedName& a, const SharedName& b) {
  return a == b || (a && b && a->text() == b->text());
}

}  // namespace

std::vector<RangeTracker::Stack>& RangeTracker::stacks_of(uint32_t writer) {
  if (last_used_.second == nullptr || last_used_.first != writer) {
    last_used_ = {writer, &stacks_[writer]};
  }
  return *last_used_.second;
}

void RangeTracker::note_start(const Event& event) {
  if (!observed_.pytorch_labelled && event.domain &&
      event.domain->text() == probe::kPytorchDomain) {
    observed_.pytorch_labelled = true;
  }
  if (!windows_.capture_entered() && event.name) {
    observed_.ranges_outside_capture.add(event.name->text());
  }
}

void RangeTracker::emit(const Event& start, int64_t end, int64_t depth) {
  // The program may have written over either time.
  const bool impossible = end != kNull && end < start.time;
  const Span span{start.time, end == kNull || impossible ? kNull : end - start.time};
  if (!windows_.keeps_host_event(span)) return;
  ++observed_.nvtx_events;
  if (impossible) ++observed_.invalid_times;
  outbox_.records().add_range(span, {observed_.process, start.thread}, start.name.get(),
                              start.domain.get(), &kind_, depth);
  outbox_.ship_if_full();
}

void RangeTracker::emit_still_open(const Event& start, int64_t depth) {
  if (!windows_.keeps_host_event({start.time, kNull})) return;
  observed_.open_ranges.add(start.name ? start.name->text() : "");
  ++observed_.nvtx_events;
  outbox_.records().add_range({start.time, kUnfinished}, {observed_.process, start.thread},
                              start.name.get(), start.domain.get(), &kind_, depth);
  outbox_.ship_if_full();
}

void RangeTracker::push(uint32_t writer, uint32_t serial, Event event) {
  note_start(event);
  std::vector<Stack>& stacks = stacks_of(writer);
  auto stack = std::ranges::find_if(
      stacks, [&](const Stack& known) { return same_domain(known.domain, event.domain); });
  if (stack == stacks.end()) stack = stacks.insert(stack, {event.domain, {}});
  if (stack->ranges.size() >= kMaxDepth) return emit(event, kNull, kNull);
  stack->ranges.push_back({std::move(event), serial});
}

void RangeTracker::pop(uint32_t writer, uint32_t serial, int64_t time) {
  const auto end_top = [this](std::vector<Pushed>& ranges, int64_t end) {
    emit(ranges.back().event, end, static_cast<int64_t>(ranges.size()) - 1);
    ranges.pop_back();
  };
  std::vector<Stack>& stacks = stacks_of(writer);
  for (Stack& stack : stacks) {
    if (!stack.ranges.empty() && stack.ranges.back().serial == serial) {
      return end_top(stack.ranges, time);
    }
  }
  // Records were dropped: either this range's push, or the pops of the ranges inside it.
  for (Stack& stack : stacks) {
    if (std::ranges::find(stack.ranges, serial, &Pushed::serial) == stack.ranges.end()) continue;
    while (stack.ranges.back().serial != serial) end_top(stack.ranges, kNull);
    return end_top(stack.ranges, time);
  }
}

void RangeTracker::withdraw(uint32_t writer, uint32_t serial) {
  for (Stack& stack : stacks_of(writer)) {
    if (!stack.ranges.empty() && stack.ranges.back().serial == serial) stack.ranges.pop_back();
  }
}

void RangeTracker::start(uint64_t id, Event event) {
  note_start(event);
  if (auto end = ended_early_.extract(id)) return emit(event, end.mapped(), kNull);
  started_.emplace(id, std::move(event));
  if (started_.size() > kMaxUnpairedRanges) {
    emit(started_.extract(started_.begin()).mapped(), kNull, kNull);
    outbox_.count_loss(observed_.process, "unrecordable", 1);
  }
}

void RangeTracker::end(uint64_t id, int64_t time) {
  if (auto start = started_.extract(id)) return emit(start.mapped(), time, kNull);
  ended_early_.emplace(id, time);
  if (ended_early_.size() > kMaxUnpairedRanges) {
    ended_early_.erase(ended_early_.begin());
    outbox_.count_loss(observed_.process, "unrecordable", 1);
  }
}

void RangeTracker::mark(const Event& event) {
  if (!windows_.keeps_host_event({event.time, 0})) return;
  ++observed_.nvtx_events;
  outbox_.records().add_mark(event.time, {observed_.process, event.thread}, event.name.get(),
                             event.domain.get());
  outbox_.ship_if_full();
}

std::vector<v1::OpenWork> RangeTracker::open_since(int64_t time, size_t most) const {
  std::vector<const Event*> open;
  const auto add_newest = [&](const auto& ranges, auto event_of) {
    size_t added = 0;
    for (auto range = ranges.rbegin(); range != ranges.rend() && added < most; ++range) {
      const Event& event = event_of(*range);
      if (event.time > time || !windows_.keeps_host_event({event.time, kNull})) continue;
      open.push_back(&event);
      ++added;
    }
  };
  for (const auto& [writer, stacks] : stacks_) {
    for (const Stack& stack : stacks) {
      add_newest(stack.ranges, [](const Pushed& range) -> const Event& { return range.event; });
    }
  }
  add_newest(started_, [](const auto& entry) -> const Event& { return entry.second; });
  std::ranges::stable_sort(open, std::greater(), &Event::time);
  std::vector<v1::OpenWork> rows(std::min(open.size(), most));
  for (size_t i = 0; i < rows.size(); ++i) {
    v1::OpenWork& row = rows[rows.size() - 1 - i];
    row.set_kind("range");
    row.set_thread(open[i]->thread);
    row.set_start_ns(open[i]->time);
    if (open[i]->name) row.set_name(open[i]->name->text());
  }
  return rows;
}

void RangeTracker::end_writer(uint32_t writer) {
  for (const Stack& stack : stacks_of(writer)) {
    int64_t depth = 0;
    for (const Pushed& range : stack.ranges) emit_still_open(range.event, depth++);
  }
  stacks_.erase(writer);
  last_used_.second = nullptr;
}

void RangeTracker::end_process() {
  while (!stacks_.empty()) end_writer(stacks_.begin()->first);
  for (const auto& [id, event] : started_) emit_still_open(event, kNull);
  started_.clear();
}

}  // namespace kernwire::agent
