#include "agent/probe/chunk_map.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

namespace kernwire::probe {
namespace {

constexpr size_t kSegmentBytes = ChunkMap::kSegmentChunks * kChunkBytes;
// Under `ulimit -v`, the segments after the first may together take the limit divided by this.
constexpr size_t kPartsOfLimit = 64;

bool may_map(size_t total_bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) != 0 || total_bytes <= limit.rlim_cur / kPartsOfLimit;
}

void replace(char* start, size_t bytes) {
  [[maybe_unused]] const void* replaced =
      mmap(start, bytes, PROT_READ | PROT_WRITE,
           MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

}  // namespace

Region ChunkMap::map_first_segment(int fd, std::string& fault) {
  std::array<uint32_t, 2> start{};
  static_assert(offsetof(Header, version) == 0 && offsetof(Header, chunk_count) == 4);
  const auto& [version, chunks] = start;
  struct stat status{};
  if (pread(fd, start.data(), sizeof start, 0) != sizeof start || version != kLayoutVersion ||
      fstat(fd, &status) != 0 || Region::size_for(chunks) != static_cast<size_t>(status.st_size)) {
    fault = "its probe and the agent are different versions. Start the run again";
    return {};
  }
  const size_t bytes = Region::data_offset(chunks) + std::min(chunks, kSegmentChunks) * kChunkBytes;
  void* base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (base == MAP_FAILED) {
    fault = "it had no address space left for a buffer of " + std::to_string(bytes >> 10) +
            " KiB. Raise `ulimit -v`";
    return {};
  }
  // A core dump would otherwise fill in every page. Later segments inherit this.
  madvise(base, bytes, MADV_DONTDUMP);
  return {static_cast<char*>(base), chunks};
}

ChunkMap::ChunkMap(const Region& first)
    : first_(first), segments_((first.chunk_count + kSegmentChunks - 1) / kSegmentChunks) {
  segments_.front() = first.data(0);
}

size_t ChunkMap::segment_bytes(size_t segment) const {
  return std::min(kSegmentBytes, chunk_count() * kChunkBytes - segment * kSegmentBytes);
}

bool ChunkMap::reach(uint32_t index) {
  const size_t segment = index / kSegmentChunks;
  if (segments_[segment].load() != nullptr) return true;
  if (!may_map((segment + 1) * kSegmentBytes)) return false;
  // With an old size of 0, mremap maps the same file again from that page on. So we need keep no
  // descriptor, which the program might close.
  const auto page = static_cast<size_t>(getpagesize());
  char* last_page = segments_[segment - 1].load() + kSegmentBytes - page;
  void* mapped = mremap(last_page, 0, page + segment_bytes(segment), MREMAP_MAYMOVE);
  if (mapped == MAP_FAILED) return false;
  munmap(mapped, page);
  char* start = static_cast<char*>(mapped) + page;
  char* none = nullptr;
  if (!segments_[segment].compare_exchange_strong(none, start)) {
    munmap(start, segment_bytes(segment));
  }
  return true;
}

// Replaced rather than unmapped: a fork from a signal handler returns into a half-made write.
void ChunkMap::disown() const {
  replace(first_.base, Region::data_offset(chunk_count()));
  for (size_t segment = 0; segment < segments_.size(); ++segment) {
    if (char* start = segments_[segment].load()) replace(start, segment_bytes(segment));
  }
}

}  // namespace kernwire::probe
