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

// The path of a loaded library whose file name begins so, or nothing.
std::string loaded_library(std::string_view name_prefix);

// The names in a NUL-separated list that an empty one ends.
inline std::vector<std::string> listed_names(const char* list) {
  std::vector<std::string> names;
  for (; *list != '\0'; list += names.back().size() + 1) names.emplace_back(list);
  return names;
}

// Makes a pending pthread_cancel wait, since it would unwind into our catch, and so abort.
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

// Those that would run the program's code, which may call NVTX, in the middle of ours. A fault's
// signal can't wait, and is not among them.
sigset_t handled_signals();

// As pthread_create, for a thread that exists only because of us. It takes none of the program's
// signals, and by default little of its address space.
int create_own_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                      void* argument);

bool address_space_is_limited();

// glibc reserves 64 MiB of address space for each new thread that allocates, ours and CUPTI's too.
// Under a limit at which that counts, this has all new threads use the arenas that there are.
void share_malloc_arenas_if_space_is_short();

// No exception, and no change to errno, reaches the program. Each system call that `work` may make
// must be Uncancellable itself: on NVTX's path, that would cost more than the record does.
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
