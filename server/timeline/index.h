// An index is its version, the size of its head, the head, and then blocks. The head and each
// block are one zstd frame with a checksum.
#pragma once

#include <span>
#include <string>

#include "common/os/error.h"
#include "common/os/files.h"
#include "kernwire/internal/timeline.pb.h"
#include "server/timeline/buckets.h"

namespace kernwire::timeline {

constexpr uint32_t kIndexVersion = 2;
constexpr int kNamesPerBlock = 256;

class IndexWriter {
 public:
  internal::IndexHead& head() { return head_; }

  // An entry's name is one that add_name() gave.
  internal::IndexLevel add_level(std::span<const Entry> entries, int shift);
  internal::IndexLevel add_level(std::span<const Point> points, int shift);
  int64_t add_name(std::string_view text, std::string_view category);
  std::string finish();

 private:
  void add_block(const google::protobuf::MessageLite& contents, internal::IndexBlock& block);

  internal::IndexHead head_;
  internal::IndexNames names_;
  std::string blocks_;
};

// The run's coarsest level that is fine enough for `shift`, or else its finest.
const internal::IndexLevel& level_for(const internal::IndexRun& run, int shift);

// A file that is missing, damaged or of another version. The cure is to make it again.
class BadIndex : public Error {
 public:
  explicit BadIndex(fs::path file)
      : Error(ErrorCode::kInternal, "the timeline's index " + file.string() + " can't be read."),
        path(std::move(file)) {}

  fs::path path;
};

// Everything throws BadIndex. Thread-safe.
class Index {
 public:
  // Only the head stays in memory.
  static Index from_file(fs::path path) { return {std::move(path), {}}; }
  static Index from_bytes(std::string bytes) { return {{}, std::move(bytes)}; }

  const internal::IndexHead& head() const { return head_; }
  size_t memory_bytes() const { return bytes_.size() + head_.SpaceUsedLong(); }

  std::vector<Entry> entries(const internal::IndexBlock& block, int shift) const;
  std::vector<Point> points(const internal::IndexBlock& block) const;
  internal::IndexNames names(int block) const;

 private:
  Index(fs::path path, std::string bytes);

  std::string read(uint64_t offset, uint64_t size) const;
  void unpack(uint64_t offset, uint64_t size, google::protobuf::MessageLite& message) const;

  fs::path path_;
  std::string bytes_;
  internal::IndexHead head_;
  uint64_t blocks_offset_ = 0;
};

}  // namespace kernwire::timeline
