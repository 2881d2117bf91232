// Small things that the probe needs from libc. It shares no code with the other programs.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

namespace kernwire::probe {

constexpr int64_t kSecond = 1'000'000'000;

inline int64_t now_ns(clockid_t clock = CLOCK_REALTIME) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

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

// No exception, and no change to errno, reaches the program. Each system call that `work` may make
// must be Uncancellable itself: on NVTX's path, that would cost more than the record does.
template <typename Work>
void guarded_lightly(Work&& work) noexcept {
  int& error = errno;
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
