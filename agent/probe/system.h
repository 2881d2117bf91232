// Small things that the probe needs from libc. It shares no code with the other programs.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/probe/steady_clock.h"

namespace kernwire::probe {

constexpr int64_t kSecond = 1'000'000'000;

uint32_t current_thread_id();

// The path of a loaded library whose file name starts with `name_prefix`, or empty.
std::string loaded_library(std::string_view name_prefix);

// The names in a NUL-separated list that an empty one ends.
inline std::vector<std::string> listed_names(const char* list) {
  std::vector<std::string> names;
  for (; *list != '\0'; list += names.back().size() + 1) names.emplace_back(list);
  return names;
}

// Defers pthread_cancel while it lives. A cancellation would unwind into our catch block, and abort
// the program.
class Uncancellable {
 public:
  Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  Uncancellable(const Uncancellable&) = delete;
  ~Uncancellable() { pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = 0;
};

// Holds these signals back from the calling thread while it lives.
class SignalsBlocked {
 public:
  explicit SignalsBlocked(const sigset_t& signals) {
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// The signals whose handlers could run the program's code, which may call NVTX, in the middle of
// ours. Signals for faults can't be delayed, so they are left out.
sigset_t handled_signals();

// As pthread_create, for a thread that exists only because of us. It takes none of the program's
// signals, and by default little of its address space.
int create_own_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                      void* argument);

bool address_space_is_limited();

// glibc reserves 64 MiB of address space for each new thread that allocates, including ours and
// CUPTI's. If the limit is low enough for that to matter, this makes new threads share the existing
// arenas.
void share_malloc_arenas_if_space_is_short();

// Runs `work` so that no exception, and no change to errno, reaches the program. It does not defer
// cancellation, which would cost more than an NVTX record does. So `work` must hold an
// Uncancellable around each system call.
template <typename Work>
void guarded_lightly(Work&& work, int& error = errno) noexcept {
  const int saved = error;
  try {
    work();
  } catch (...) {  // NOLINT(bugprone-empty-catch): only the record is lost
  }
  error = saved;
}

// Wraps every other way into the probe.
template <typename Work>
void guarded(Work&& work) noexcept {
  const Uncancellable until_done;
  guarded_lightly(work);
}

}  // namespace kernwire::probe
