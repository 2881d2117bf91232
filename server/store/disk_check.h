#pragma once

#include "common/os/files.h"
#include "server/base/periodic.h"

namespace kernwire::server {

// Throws Error if the folder's disk has less free than the reserve, which by default follows from
// the disk's size.
void require_reserve(const fs::path& folder, std::optional<int64_t> min_free_bytes);

// Checks every few seconds that a folder's disk takes writes and has its reserve free. Thread-safe.
class DiskCheck {
 public:
  explicit DiskCheck(fs::path folder, std::optional<int64_t> min_free_bytes = 0);

  // Empty if the disk passed. Never waits for the disk.
  std::string trouble() const;

 private:
  void check();

  const fs::path folder_;
  const std::optional<int64_t> min_free_bytes_;
  mutable std::mutex mutex_;
  std::string trouble_;
  int64_t checked_at_ = 0;
  std::optional<Periodic> checking_;
};

}  // namespace kernwire::server
