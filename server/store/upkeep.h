#pragma once

#include <memory>

#include "server/store/catalogue.h"
#include "server/store/journal.h"

namespace kernwire::server {

// What retention and backups ask of a store as a whole. Thread-safe. Everything throws Error.
class Upkeep {
 public:
  // Whether retention is this collector's job now.
  virtual bool is_caretaker() const = 0;
  // Takes a segment's records out of a session that goes on. False if it has none.
  virtual bool expire_segment(const SegmentUsage& segment) = 0;
  struct Usage {
    std::vector<SessionUsage> sessions;
    std::vector<SegmentUsage> expirable;  // if they were asked for
  };
  virtual Usage usage(bool with_segments) = 0;

  struct FileList {
    std::vector<Journal::File> journals;
    std::vector<SegmentFile> segment_files;
    std::shared_ptr<void> pin;
  };
  // Copies the catalogue to an SQLite file, and lists the files that belong with that copy.
  virtual FileList freeze(const fs::path& catalogue_copy) = 0;

 protected:
  ~Upkeep() = default;
};

}  // namespace kernwire::server
