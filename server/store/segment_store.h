#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/os/files.h"

namespace kernwire::server {

struct LocalFile {
  fs::path path;              // nothing is there if the store lacks it
  std::shared_ptr<void> pin;  // a copy stays for as long as this does
};

// Immutable files under keys such as "kernels/session=7f3k9q2m/12.parquet". Everything throws
// Error. Thread-safe.
class SegmentStore {
 public:
  virtual ~SegmentStore() = default;

  // Consumes `file`, and returns once it is durable.
  virtual void put(const fs::path& file, const std::string& key) = 0;
  virtual LocalFile open(const std::string& key) = 0;
  // Makes the next open() fetch the file again. False if open() gave the file itself, and not a
  // copy.
  virtual bool forget_copy(const std::string& key) = 0;
  // The most bytes that can be open at once.
  virtual int64_t room() const = 0;
  virtual size_t transfers_at_once() const = 0;
  // For a user: that the file is missing or has changed, and where.
  virtual std::string describe_damage(const std::string& key) const = 0;
  virtual void remove(const std::string& key) = 0;
  // Every key, a page at a time. `on_page` may remove them.
  virtual void list(const std::function<void(const std::vector<std::string>&)>& on_page) = 0;
};

std::unique_ptr<SegmentStore> open_local_segment_store(const fs::path& root);

}  // namespace kernwire::server
