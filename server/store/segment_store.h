#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/files.h"

namespace kernwire::server {

// Immutable files under keys such as "kernels/session=7f3k9q2m/12.parquet". Thread-safe.
class SegmentStore {
 public:
  virtual ~SegmentStore() = default;

  // Consumes `file`, and returns once it is durable. Throws Error.
  virtual void put(const fs::path& file, const std::string& key) = 0;
  // A local file with the contents.
  virtual fs::path open(const std::string& key) = 0;
  virtual void remove(const std::string& key) = 0;
  virtual std::vector<std::string> keys() = 0;
};

std::unique_ptr<SegmentStore> open_local_segment_store(const fs::path& root);

}  // namespace kernwire::server
