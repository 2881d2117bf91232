// Preloaded, it sets CLOCK_REALTIME ahead by the seconds in the file that STEPPED_CLOCK names: a
// 64-bit integer, which a test may change at any time.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

const volatile int64_t* map_seconds() {
  const char* path = std::getenv("STEPPED_CLOCK");
  const int fd = path == nullptr ? -1 : open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return nullptr;
  void* seconds = mmap(nullptr, sizeof(int64_t), PROT_READ, MAP_SHARED, fd, 0);
  close(fd);
  return seconds == MAP_FAILED ? nullptr : static_cast<int64_t*>(seconds);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  static const auto kReal =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  static const volatile int64_t* const kSeconds = map_seconds();
  const int result = kReal(clock, time);
  if (clock == CLOCK_REALTIME && kSeconds != nullptr) time->tv_sec += *kSeconds;
  return result;
}
