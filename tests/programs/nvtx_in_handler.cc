// Makes an NVTX call from a signal handler in the middle of its first NVTX call, and then prints
// the LD_PRELOAD that it would pass on. The signal comes with the first allocation, which is early
// in the loading of any library.
#include <nvtx3/nvToolsExt.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

volatile sig_atomic_t is_armed = 0;

}  // namespace

extern "C" void* real_malloc(size_t bytes) __asm__("__libc_malloc");

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" __attribute__((visibility("default"))) void* malloc(size_t bytes) {
  if (is_armed != 0) {
    is_armed = 0;
    std::raise(SIGUSR1);
  }
  return real_malloc(bytes);
}

int main() {
  // NOLINTNEXTLINE(bugprone-signal-handler): that is the point
  std::signal(SIGUSR1, [](int) { nvtxMarkA("in the handler"); });
  is_armed = 1;
  nvtxMarkA("first");
  is_armed = 0;
  const char* preloaded = std::getenv("LD_PRELOAD");
  std::puts(preloaded != nullptr ? preloaded : "none");
}
