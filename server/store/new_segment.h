#pragma once

#include "server/store/store.h"

namespace kernwire::server {

// A segment from its reservation on. Unless it is kept, it leaves nothing behind.
class NewSegment {
 public:
  // Throws Error.
  NewSegment(Store& store, uint64_t last_sequence);
  NewSegment(const NewSegment&) = delete;
  ~NewSegment();

  Segment& segment() { return segment_; }
  // Where the engine writes its tables.
  const fs::path& folder() const { return folder_; }
  // Moves those into the segment store. Throws Error.
  void put_files(const SourceRecord& source);
  // Call once the catalogue lists it.
  void keep() { is_kept_ = true; }

 private:
  Store& store_;
  Segment segment_;
  const fs::path folder_;
  bool is_kept_ = false;
};

}  // namespace kernwire::server
