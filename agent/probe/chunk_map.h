#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "agent/probe/layout.h"

namespace kernwire::probe {

// The probe's view of the shared memory. Address space is the program's, and may be limited. So
// this maps the headers and the first segment of chunks, and another segment only when the agent
// lags so far that it is needed. Free of locks.
class ChunkMap {
 public:
  static constexpr uint32_t kSegmentChunks = 32;

  // Maps the headers and the first segment. On failure the result has no base, and `fault` says
  // why.
  static Region map_first_segment(int fd, std::string& fault);

  explicit ChunkMap(const Region& first);

  Header& header() const { return first_.header(); }
  ChunkHeader& chunk(uint32_t index) const { return first_.chunk(index); }
  uint32_t chunk_count() const { return first_.chunk_count; }

  // Maps the chunk's segment, once all before it are mapped. False if the program can't spare it.
  bool reach(uint32_t index);
  // Call reach() for this chunk first.
  char* data(uint32_t index) const {
    return segments_[index / kSegmentChunks].load() + index % kSegmentChunks * kChunkBytes;
  }

  // For a forked child: replaces all the shared mappings with private memory.
  void disown() const;

 private:
  size_t segment_bytes(size_t segment) const;

  const Region first_;
  std::vector<std::atomic<char*>> segments_;
};

}  // namespace kernwire::probe
