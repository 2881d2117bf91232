#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "common/os/files.h"

namespace kernwire {

struct CaughtSignal {
  int number;
  bool from_terminal;  // if so, the whole foreground process group got it
};

// Takes signals through a descriptor. Make it before any thread starts. Signals are blocked
// rather than handled, so a program that we start inherits the dispositions that we were given
// (as `nohup` needs), and those that we were told to ignore are never reported.
class SignalQueue {
 public:
  explicit SignalQueue(std::initializer_list<int> numbers);

  int fd() const { return fd_.get(); }
  // Waits up to `timeout_ms` for one; -1 waits for good.
  std::optional<CaughtSignal> next(int timeout_ms = 0);
  // Lets the signals act on this thread as they did before.
  void release();

 private:
  sigset_t blocked_{};
  UniqueFd fd_;
};

// A signal that asks us to end, if one is waiting in a SignalQueue. It stays in the queue.
std::optional<int> pending_stop_signal();

// Makes writes to a closed pipe, or past a file size limit, fail instead of ending the process.
void block_write_signals();

}  // namespace kernwire
