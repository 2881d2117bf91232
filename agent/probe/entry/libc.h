#pragma once

#include <spawn.h>

namespace kernwire::probe {

using Strings = char* const*;
// The result is a process id or a descriptor, which are both an int.
using Spawn = int(int* result, const char* file, const posix_spawn_file_actions_t* actions,
                  const posix_spawnattr_t* attributes, Strings argv, Strings envp);

// The real functions behind our wrappers: libc's, or those of another library that wraps them too.
// A function that this libc lacks is null, and no program can reach our wrapper for it.
struct Libc {
  int (*execve)(const char*, Strings, Strings);
  int (*execvpe)(const char*, Strings, Strings);
  int (*fexecve)(int, Strings, Strings);
  int (*execveat)(int, const char*, Strings, Strings, int);
  Spawn* old_posix_spawn;
  Spawn* old_posix_spawnp;
  Spawn* pidfd_spawn;
  Spawn* pidfd_spawnp;
  Spawn* posix_spawn;
  Spawn* posix_spawnp;
};

// Finds them at the first call. Make that early, since dlsym may not be called after vfork.
const Libc& libc();

}  // namespace kernwire::probe
