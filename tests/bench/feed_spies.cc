#include "tests/bench/feed_spies.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

thread_local int64_t feeding::allocations = 0;
thread_local uint64_t feeding::pretended_time = 0;

namespace {

// What the system's clock read when the monotonic one read 0.
int64_t monotonic_origin(decltype(&clock_gettime) read) {
  const auto now = [read](clockid_t clock) {
    timespec time{};
    read(clock, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  };
  // A pause between the two readings can only make it too large.
  int64_t origin = INT64_MAX;
  for (int i = 0; i < 10; ++i) {
    const int64_t monotonic = now(CLOCK_MONOTONIC);
    origin = std::min(origin, now(CLOCK_REALTIME) - monotonic);
  }
  return origin;
}

}  // namespace

extern "C" {

void* __libc_malloc(size_t size);  // NOLINT(bugprone-reserved-identifier)

void* malloc(size_t size) noexcept {
  ++feeding::allocations;
  return __libc_malloc(size);
}

void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) noexcept {
  static const auto real = reinterpret_cast<decltype(&mmap)>(dlsym(RTLD_NEXT, "mmap"));
  ++feeding::allocations;
  return real(address, size, protection, flags, fd, offset);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  if (clock != CLOCK_MONOTONIC || feeding::pretended_time == 0) return real(clock, time);
  static const int64_t origin = monotonic_origin(real);
  const int64_t pretended = static_cast<int64_t>(feeding::pretended_time) - origin;
  *time = {pretended / 1'000'000'000, pretended % 1'000'000'000};
  return 0;
}
}
