// Stands in for libc's exec and spawn functions. Each ends in libc's own; see preloading.h.

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>

#include "agent/probe/entry/preloading.h"

namespace kernwire::probe {
namespace {

int replace_process(const Target& target, Strings argv, Strings envp) {
  const auto exec = target.is_searched_for ? libc().execvpe : libc().execve;
  return start_program(target, envp, [&](Strings with) { return exec(target.file, argv, with); });
}

// The arguments are `first` and those of `rest` up to a null, which the variables may follow.
int replace_by_list(const Target& target, const char* first, va_list rest, bool has_variables) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  while (va_arg(counted, char*) != nullptr) ++count;
  va_end(counted);
  auto** argv = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  argv[0] = const_cast<char*>(first);
  for (size_t i = 1; i <= count; ++i) argv[i] = va_arg(rest, char*);
  return replace_process(target, argv, has_variables ? va_arg(rest, Strings) : environ);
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

int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = replace_by_list({path}, first, rest, false);
  va_end(rest);
  return result;
}

int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = replace_by_list({path}, first, rest, true);
  va_end(rest);
  return result;
}

int execlp(const char* file, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = replace_by_list({file, true}, first, rest, false);
  va_end(rest);
  return result;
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
