#include "agent/probe/entry/libc.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <cstring>

namespace kernwire::probe {
namespace {

Libc next;

template <typename Function>
void find(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// dlvsym passes over another library's function of this name, which has no version.
void find_spawn(Spawn*& old_function, Spawn*& function, const char* name) {
  Spawn* found = nullptr;
  find(found, name);
  const bool is_libcs = reinterpret_cast<void*>(found) == dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
  old_function =
      is_libcs ? reinterpret_cast<Spawn*>(dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5")) : found;
  function = found;
}

bool is_at_least(const char* release) {
  return strverscmp(gnu_get_libc_version(), release) >= 0;
}

}  // namespace

const Libc& libc() {
  if (next.posix_spawnp != nullptr) return next;
  find(next.execve, "execve");
  find(next.execvpe, "execvpe");
  find(next.fexecve, "fexecve");
  // A lookup that fails would leave its message for the program's dlerror().
  if (is_at_least("2.34")) find(next.execveat, "execveat");
  if (is_at_least("2.39")) {
    find(next.pidfd_spawn, "pidfd_spawn");
    find(next.pidfd_spawnp, "pidfd_spawnp");
  }
  find_spawn(next.old_posix_spawn, next.posix_spawn, "posix_spawn");
  find_spawn(next.old_posix_spawnp, next.posix_spawnp, "posix_spawnp");
  return next;
}

}  // namespace kernwire::probe
