#pragma once

#include <atomic>
#include <set>

#include "server/base/periodic.h"
#include "server/pool/merge_policy.h"
#include "server/store/store.h"

namespace kernwire::server {

// A pool seals every few seconds, which makes many small files. This merges those of the sources
// that this collector seals. A failure costs only the work. Thread-safe.
class Compactor {
 public:
  Compactor(Store& store, int64_t longest_segment_ns);
  ~Compactor();

  // In the transaction that lists the segment. Throws Error.
  void note_sealed(const SourceRecord& source, const Segment& segment, int64_t records);
  // Returns at once.
  void consider(const std::string& source_id);
  // Considers the sources that have ended, in case their collector died before it could merge them.
  // Throws Error.
  void consider_leftovers();

 private:
  void do_what_is_due();
  // False if there was nothing to merge.
  bool merge_some(const std::string& source_id);
  void replace(const SourceRecord& source, std::span<const SegmentSize> inputs, size_t input_files,
               const Segment& merged);

  Store& store_;
  const int64_t longest_segment_ns_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::set<std::string> due_;
  std::vector<std::unique_ptr<Periodic>> workers_;
};

}  // namespace kernwire::server
