#include "tests/bench/feed_spies.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdlib>
#include <ctime>

thread_local int64_t feeding::allocations = 0;
thread_local uint64_t feeding::pretended_time = 0;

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
  const auto pretended = static_cast<int64_t>(feeding::pretended_time);
  if (clock != CLOCK_REALTIME || pretended == 0) return real(clock, time);
  *time = {pretended / 1'000'000'000, pretended % 1'000'000'000};
  return 0;
}
}
