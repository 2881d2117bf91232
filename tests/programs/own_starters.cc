// Stands in for libc's functions that start a program, as a sandbox may. In start_by, each ends the
// process with status 42.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

extern "C" {
extern char* program_invocation_short_name;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define STAND_IN(name)                                                                         \
  int own_##name(void* a, void* b, void* c, void* d, void* e, void* f) __asm__(#name);         \
  int own_##name(void* a, void* b, void* c, void* d, void* e, void* f) {                       \
    if (std::strcmp(program_invocation_short_name, "start_by") == 0) std::_Exit(42);           \
    return reinterpret_cast<decltype(&own_##name)>(dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); \
  }

STAND_IN(execve)
STAND_IN(execl)
STAND_IN(posix_spawn)
STAND_IN(system)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
