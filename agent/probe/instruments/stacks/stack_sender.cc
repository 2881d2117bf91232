#include "agent/probe/instruments/stacks/stack_sender.h"

#include "agent/probe/instruments/stacks/keys.h"
#include "agent/probe/system.h"

namespace kernwire::probe {
namespace {

constexpr size_t kMostWalks = 2 * kMostStacks;

// Visits the frames of both kinds, innermost first. The Python frames that one call of the
// evaluation loop runs take the place of that call's native frame.
template <typename Visit>
void interleave(std::span<const NativeStack::Frame> native, std::span<const cpython::Frame> python,
                Visit visit) {
  const auto end_of_call = [&python] {
    return std::ranges::find(python, 0, &cpython::Frame::code);
  };
  const auto visit_call = [&] {
    const auto mark = end_of_call();
    std::for_each(python.begin(), mark, visit);
    python = {mark == python.end() ? mark : mark + 1, python.end()};
  };
  const auto call_lies_below = [&](uintptr_t address) {
    const auto mark = end_of_call();
    return mark != python.end() && mark->native_address != 0 && mark->native_address < address;
  };
  const auto is_loop = [](const NativeStack::Frame& frame) {
    return frame.site->role == NativeStack::Role::kPythonLoop;
  };
  const bool has_addresses = call_lies_below(UINTPTR_MAX);
  auto loops_left = std::ranges::count_if(native, is_loop);
  for (const NativeStack::Frame& frame : native) {
    while (call_lies_below(frame.end)) visit_call();
    if (!has_addresses && is_loop(frame)) {
      visit_call();
      // A compiler may split the loop in two, and then some of its frames go unrecognised.
      for (--loops_left; loops_left == 0 && !python.empty();) visit_call();
    }
    if (frame.site->is_shown()) visit(*frame.site);
  }
  while (!python.empty()) visit_call();
}

}  // namespace

StackSender::Numbers StackSender::number(const NativeStack& native, const PythonStack& python,
                                         StackId forward) {
  const uint64_t key = mix(mix(native.key(), forward), python.key());
  const std::lock_guard lock(mutex_);
  if (const auto known = walks_.find(key); known != walks_.end()) return known->second;
  if (is_at_limit_) return {.obstacle = kTooManyStacks};
  const Numbers numbers = send(native, python, forward);
  if (numbers.whole == kNoStack) return numbers;
  if (walks_.size() == kMostWalks) walks_.clear();
  return walks_[key] = numbers;
}

StackSender::Numbers StackSender::send(const NativeStack& native, const PythonStack& python,
                                       StackId forward) {
  // A handler that calls exit() would wait for the locks that we hold.
  sigset_t all;
  sigfillset(&all);
  const SignalsBlocked meanwhile(all);
  std::vector<FrameId> frames;
  std::optional<size_t> first_of_python;
  interleave(native.frames(), python.frames(), [&]<typename Frame>(const Frame& frame) {
    if (std::is_same_v<Frame, cpython::Frame> && !first_of_python) first_of_python = frames.size();
    frames.push_back(send_frame(frame));
  });
  Numbers numbers;
  if (std::ranges::count(frames, kNoFrame) == 0) numbers.whole = send_stack(frames, forward);
  if (numbers.whole != kNoStack && numbers_operators_) {
    numbers.of_operator =
        send_stack(std::span(frames).subspan(first_of_python.value_or(0)), forward);
  }
  if (is_at_limit_) numbers.obstacle = kTooManyStacks;
  return numbers;
}

FrameId StackSender::send_frame(const NativeStack::Site& site) {
  // The return address may belong to the next line, or even to the next function.
  return send_frame(site.key, {.is_python = 0, .place = site.address - 1 - site.file->bias},
                    site.file->version, site.file->path);
}

FrameId StackSender::send_frame(const cpython::Frame& frame) {
  const auto& reader = python_->reader();
  const std::string name = reader.name(frame.code);
  const std::string file = reader.file(frame.code);
  const auto line = static_cast<uint64_t>(std::max(0, reader.line(frame)));
  return send_frame(mix(mix(line, name), file), {.is_python = 1, .place = line}, name, file);
}

FrameId StackSender::send_frame(uint64_t key, FrameRecord record, std::string_view name,
                                std::string_view path) {
  if (const auto known = frames_.find(key); known != frames_.end()) return known->second;
  is_at_limit_ = is_at_limit_ || frames_.size() == kMostDistinctFrames;
  if (is_at_limit_) return kNoFrame;
  // Made first, since the agent's numbers would differ from ours if this failed afterwards.
  const FrameId id = frames_[key] = static_cast<FrameId>(frames_.size() + 1);
  const bool was_sent = link_.with_control([&](Writer& writer) {
    record.name = writer.name(Text::of(name));
    record.path = writer.name(Text::of(path));
    return writer.try_write(record, {});
  });
  if (was_sent) return id;
  frames_.erase(key);
  return kNoFrame;
}

StackId StackSender::send_stack(std::span<const FrameId> frames, StackId forward) {
  const std::string_view bytes(reinterpret_cast<const char*>(frames.data()), frames.size_bytes());
  const uint64_t key = mix(forward, bytes);
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  is_at_limit_ = is_at_limit_ || stacks_.size() == kMostStacks ||
                 frames_in_stacks_ + frames.size() > kMostFramesInStacks;
  if (is_at_limit_) return kNoStack;
  const StackId id = stacks_[key] = static_cast<StackId>(stacks_.size() + 1);
  const StackRecord record{.depth = static_cast<uint16_t>(frames.size()), .forward = forward};
  if (!link_.with_control([&](Writer& writer) { return writer.try_write(record, bytes); })) {
    stacks_.erase(key);
    return kNoStack;
  }
  frames_in_stacks_ += frames.size();
  return id;
}

}  // namespace kernwire::probe
