// Whether preloading would harm a program. Safe between vfork and exec: it allocates nothing.
#pragma once

#include <sys/types.h>

namespace kernwire::probe {

struct FileId {
  // All zeros if there is no such file.
  static FileId of(const char* path);
  bool operator==(const FileId&) const = default;

  dev_t device = 0;
  ino_t inode = 0;
};

constexpr const char* kLoaderPath = "/lib64/ld-linux-x86-64.so.2";

// True only if `loader` is the dynamic loader of the program (or of a script's interpreter), and
// the program has no sanitizer. Any other program may refuse a preloaded library, complain about
// it, or pass it on. If a program gains privileges, the loader silently drops LD_PRELOAD.
bool accepts_preloading(const char* program, const FileId& loader);

}  // namespace kernwire::probe
