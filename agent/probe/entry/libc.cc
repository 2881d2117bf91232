#include "agent/probe/entry/libc.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include <cstring>

namespace kernwire::probe {
namespace {

Libc next;

template <typename Function>
void find(Function*& function, const char* name, const char* version) {
  function = reinterpret_cast<Function*>(dlvsym(RTLD_NEXT, name, version));
}

bool is_at_least(const char* release) {
  return strverscmp(gnu_get_libc_version(), release) >= 0;
}

}  // namespace

const Libc& libc() {
  if (next.posix_spawnp != nullptr) return next;
  find(next.execve, "execve", "GLIBC_2.2.5");
  find(next.execvpe, "execvpe", "GLIBC_2.11");
  find(next.fexecve, "fexecve", "GLIBC_2.2.5");
  find(next.system, "system", "GLIBC_2.2.5");
  find(next.popen, "popen", "GLIBC_2.2.5");
  // A lookup that fails would leave its message for the program's dlerror().
  if (is_at_least("2.34")) find(next.execveat, "execveat", "GLIBC_2.34");
  if (is_at_least("2.39")) {
    find(next.pidfd_spawn, "pidfd_spawn", "GLIBC_2.39");
    find(next.pidfd_spawnp, "pidfd_spawnp", "GLIBC_2.39");
  }
  find(next.old_posix_spawn, "posix_spawn", "GLIBC_2.2.5");
  find(next.old_posix_spawnp, "posix_spawnp", "GLIBC_2.2.5");
  find(next.posix_spawn, "posix_spawn", "GLIBC_2.15");
  find(next.posix_spawnp, "posix_spawnp", "GLIBC_2.15");
  return next;
}

}  // namespace kernwire::probe
