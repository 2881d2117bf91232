#pragma once

#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "common/import/formats/scratch_file.h"
#include "common/records/batch_builder.h"

namespace kernwire::readers {

struct Range {
  Span span;
  ThreadKey thread;
  const Name* name = nullptr;
  const Name* domain = nullptr;
  const Name* kind = nullptr;
};

// Finds each range's depth: how many ranges of its thread and domain hold it. Files list ranges
// in any order, so they are sorted, on disk once there are many.
class RangeSorter {
 public:
  explicit RangeSorter(size_t ranges_in_memory = 1 << 18) : ranges_in_memory_(ranges_in_memory) {}

  // The range must have a start, and a duration or kUnfinished. Its names must outlive this.
  void add(const Range& range);
  // Gives back every range, by thread and start. Of two with the same times, the first holds.
  void drain(const std::function<void(const Range&, int64_t depth)>& consume);

 private:
  struct Entry {
    int64_t start;
    int64_t end;
    const Name* name;
    const Name* kind;
    uint64_t track;
    uint64_t order;

    bool operator<(const Entry& other) const {
      return std::tie(track, start, other.end, order) <
             std::tie(other.track, other.start, end, other.order);
    }
  };
  using Track = std::tuple<int64_t, int64_t, const Name*>;  // process, thread, domain

  void spill();
  void merge(const std::function<void(const Entry&)>& consume);

  size_t ranges_in_memory_;
  std::map<Track, uint64_t> track_numbers_;
  std::vector<Track> tracks_;
  std::vector<Entry> entries_;
  uint64_t added_ = 0;
  std::unique_ptr<ScratchFile> scratch_;
  std::vector<ScratchFile::Piece> runs_;
};

}  // namespace kernwire::readers
