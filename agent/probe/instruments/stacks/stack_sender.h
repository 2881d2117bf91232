#pragma once

#include <mutex>
#include <unordered_map>

#include "agent/probe/instruments/stacks/native_stack.h"
#include "agent/probe/instruments/stacks/python_stack.h"
#include "agent/probe/link.h"

namespace kernwire::probe {

// Numbers a process's stacks, and sends each distinct frame and stack to the agent once.
// Thread-safe.
class StackSender {
 public:
  struct Numbers {
    StackId whole = kNoStack;
    StackId of_operator = kNoStack;  // from the innermost Python frame outward, if there is one
    StacklessCause obstacle = kNoRoomForStack;  // if `whole` is kNoStack
  };

  // `python` may be null.
  StackSender(Link& link, const Python* python, bool numbers_operators)
      : link_(link), python_(python), numbers_operators_(numbers_operators) {}

  Numbers number(const NativeStack& native, const PythonStack& python, StackId forward);

 private:
  Numbers send(const NativeStack& native, const PythonStack& python, StackId forward);
  FrameId send_frame(const NativeStack::Site& site);
  FrameId send_frame(const cpython::Frame& frame);
  FrameId send_frame(uint64_t key, FrameRecord record, std::string_view name,
                     std::string_view path);
  StackId send_stack(std::span<const FrameId> frames, StackId forward);

  Link& link_;
  const Python* const python_;
  const bool numbers_operators_;

  std::mutex mutex_;
  // By the keys of walks. Several may lead to one stack, as two calls on one line do.
  std::unordered_map<uint64_t, Numbers> walks_;
  // By the keys of their contents.
  std::unordered_map<uint64_t, FrameId> frames_;
  std::unordered_map<uint64_t, StackId> stacks_;
  size_t frames_in_stacks_ = 0;
  bool is_at_limit_ = false;
};

}  // namespace kernwire::probe
