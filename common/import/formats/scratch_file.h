#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/os/files.h"

namespace kernwire::readers {

// A file in TMPDIR for what does not fit in memory. It goes with the object. Throws Error.
class ScratchFile {
 public:
  struct Piece {
    uint64_t offset = 0;
    uint64_t size = 0;
  };
  // A nameless file is removed even if this process is killed.
  enum class Naming { kNameless, kNamed };

  // In a sandbox, the nameless ones come from here. Call it before any is made.
  static void set_supplier(std::function<UniqueFd()> supplier);

  explicit ScratchFile(Naming naming = Naming::kNameless);
  ScratchFile(const ScratchFile&) = delete;
  ~ScratchFile();

  Piece append(std::string_view bytes);
  std::string read(Piece piece) const;
  int fd() const { return fd_.get(); }
  // Gives up a nameless file's descriptor, so that it can be handed to the sandbox.
  UniqueFd release() && { return std::move(fd_); }
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  UniqueFd fd_;
  uint64_t size_ = 0;
};

}  // namespace kernwire::readers
