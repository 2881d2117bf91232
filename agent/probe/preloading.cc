// For a program that the agent has preloaded the probe into; see agent/preload.h.

#include <dlfcn.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "agent/probe/layout.h"

namespace kernwire::probe {
namespace {

// The program must not see the change, or pass it on to children that it may not suit.
[[gnu::constructor]] void leave_preload_list() {
  const char* program = std::getenv(kPreloadedVariable);
  const char* probe = std::getenv("NVTX_INJECTION64_PATH");
  char* list = std::getenv("LD_PRELOAD");
  if (program == nullptr || probe == nullptr || list == nullptr ||
      std::strlen(list) < std::strlen(probe))
    return;
  // A wrapper on the way to the program passes it on.
  std::array<char, PATH_MAX> self{};
  if (readlink("/proc/self/exe", self.data(), self.size() - 1) > 0 &&
      std::strcmp(self.data(), program) != 0)
    return;
  char* ours = list + std::strlen(list) - std::strlen(probe);
  if (std::strcmp(ours, probe) != 0) return;
  // What NVTX will do. The first time takes page faults, so it had better be now.
  if (void* library = dlopen(probe, RTLD_LAZY)) {
    [[maybe_unused]] const void* entry = dlsym(library, "InitializeInjectionNvtx2");
  }
  if (ours == list) {
    unsetenv("LD_PRELOAD");
  } else {
    ours[-1] = '\0';
  }
  unsetenv(kPreloadedVariable);
}

}  // namespace
}  // namespace kernwire::probe
