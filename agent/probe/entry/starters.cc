// Stands in for libc's exec and spawn functions. Each ends in libc's own; see preloading.h.

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "agent/probe/entry/preloading.h"

namespace kernwire::probe {
namespace {

int replace_process(const Target& target, Strings argv, Strings envp) {
  const auto exec = target.is_searched_for ? libc().execvpe : libc().execve;
  return start_program(target, envp, [&](Strings with) { return exec(target.file, argv, with); });
}

int spawn(Spawn* function, bool searches, int* result, const char* file,
          const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* attributes,
          Strings argv, Strings envp) {
  return start_program({file, searches, actions != nullptr}, envp, [&](Strings with) {
    return function(result, file, actions, attributes, argv, with);
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int execve(const char* path, Strings argv, Strings envp) noexcept {
  return replace_process({path}, argv, envp);
}

int execv(const char* path, Strings argv) noexcept {
  return replace_process({path}, argv, environ);
}

int execvpe(const char* file, Strings argv, Strings envp) noexcept {
  return replace_process({file, true}, argv, envp);
}

int execvp(const char* file, Strings argv) noexcept {
  return replace_process({file, true}, argv, environ);
}

int fexecve(int program, Strings argv, Strings envp) noexcept {
  return start_program({.file = "", .descriptor = program}, envp,
                       [&](Strings with) { return libc().fexecve(program, argv, with); });
}

// The rest go by libc's versions. A name with one @ is found only by a program that was linked
// with that version. So a program that looks for a function which its libc lacks doesn't find ours.
__asm__(".symver kernwire_execveat, execveat@GLIBC_2.34");
int kernwire_execveat(int folder, const char* path, Strings argv, Strings envp, int flags) {
  const Target target = {.file = path,
                         .descriptor = folder == AT_FDCWD ? Target::kNoDescriptor : folder};
  return start_program(
      target, envp, [&](Strings with) { return libc().execveat(folder, path, argv, with, flags); });
}

#define KERNWIRE_SPAWN(name, symbol, searches)                                                  \
  __asm__(".symver kernwire_" #name ", " symbol);                                               \
  int kernwire_##name(int* result, const char* file, const posix_spawn_file_actions_t* actions, \
                      const posix_spawnattr_t* attributes, Strings argv, Strings envp) {        \
    return spawn(libc().name, searches, result, file, actions, attributes, argv, envp);         \
  }

KERNWIRE_SPAWN(posix_spawn, "posix_spawn@@GLIBC_2.15", false)
KERNWIRE_SPAWN(posix_spawnp, "posix_spawnp@@GLIBC_2.15", true)
// These give a script that has no #! line to the shell.
KERNWIRE_SPAWN(old_posix_spawn, "posix_spawn@GLIBC_2.2.5", false)
KERNWIRE_SPAWN(old_posix_spawnp, "posix_spawnp@GLIBC_2.2.5", true)
KERNWIRE_SPAWN(pidfd_spawn, "pidfd_spawn@GLIBC_2.39", false)
KERNWIRE_SPAWN(pidfd_spawnp, "pidfd_spawnp@GLIBC_2.39", true)

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace kernwire::probe
