#include "server/timeline/index.h"

#include <fcntl.h>
#include <zstd.h>

#include <cstring>
#include <memory>

namespace kernwire::timeline {
namespace {

constexpr size_t kEntriesPerBlock = 2048;
constexpr uint64_t kMaxFrameBytes = 256 << 20;

struct Preamble {
  uint32_t version;
  uint32_t head_bytes;
};

std::string pack(const google::protobuf::MessageLite& message) {
  thread_local const std::shared_ptr<ZSTD_CCtx> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const std::string plain = message.SerializeAsString();
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw Error(ErrorCode::kInternal, ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

template <typename T>
std::span<const T> take_block(std::span<const T>& rest) {
  const std::span<const T> first = rest.first(std::min(rest.size(), kEntriesPerBlock));
  rest = rest.subspan(first.size());
  return first;
}

}  // namespace

void IndexWriter::add_block(const google::protobuf::MessageLite& contents,
                            internal::IndexBlock& block) {
  block.set_offset(blocks_.size());
  blocks_ += pack(contents);
  block.set_bytes(blocks_.size() - block.offset());
}

internal::IndexLevel IndexWriter::add_level(std::span<const Entry> entries, int shift) {
  internal::IndexLevel level;
  level.set_shift(shift);
  while (!entries.empty()) {
    internal::IndexBlock& block = *level.add_blocks();
    block.set_from_ns(INT64_MAX);
    block.set_until_ns(INT64_MIN);
    internal::IndexEntries columns;
    int64_t bucket = 0;
    for (const Entry& entry : take_block(entries)) {
      columns.add_bucket_delta((entry.start >> shift) - bucket);
      bucket = entry.start >> shift;
      columns.add_count(entry.count);
      columns.add_duration(entry.duration);
      columns.add_name(entry.name);
      if (entry.count == 1) columns.add_offset(entry.start - bucket_start(entry.start, shift));
      block.set_from_ns(std::min(block.from_ns(), entry.start));
      block.set_until_ns(std::max(
          {block.until_ns(), entry.start + 1, entry.count == 1 ? entry.end() : INT64_MIN}));
    }
    add_block(columns, block);
  }
  return level;
}

internal::IndexLevel IndexWriter::add_level(std::span<const Point> points, int shift) {
  internal::IndexLevel level;
  level.set_shift(shift);
  while (!points.empty()) {
    const std::span<const Point> some = take_block(points);
    const bool has_spread = std::ranges::any_of(some, [](const Point& p) { return p.min < p.max; });
    internal::IndexPoints columns;
    int64_t time = 0;
    for (const Point& point : some) {
      columns.add_time_delta(point.time - std::exchange(time, point.time));
      columns.add_last(point.last);
      if (!has_spread) continue;
      columns.add_min(point.min);
      columns.add_max(point.max);
    }
    internal::IndexBlock& block = *level.add_blocks();
    block.set_from_ns(some.front().time);
    block.set_until_ns(some.back().time + 1);
    block.set_last(some.back().last);
    add_block(columns, block);
  }
  return level;
}

int64_t IndexWriter::add_name(std::string_view text, std::string_view category) {
  if (names_.text_size() == kNamesPerBlock) {
    add_block(names_, *head_.add_name_blocks());
    names_.Clear();
  }
  names_.add_text(text.data(), text.size());
  names_.add_category(category.data(), category.size());
  return int64_t{head_.name_blocks_size()} * kNamesPerBlock + names_.text_size() - 1;
}

std::string IndexWriter::finish() {
  add_block(names_, *head_.add_name_blocks());
  const std::string head = pack(head_);
  const Preamble preamble{kIndexVersion, static_cast<uint32_t>(head.size())};
  return std::string(reinterpret_cast<const char*>(&preamble), sizeof preamble) + head + blocks_;
}

const internal::IndexLevel& level_for(const internal::IndexRun& run, int shift) {
  int level = 0;
  while (level + 1 < run.levels_size() && run.levels(level + 1).shift() <= shift) ++level;
  return run.levels(level);
}

Index::Index(fs::path path, std::string bytes) : path_(std::move(path)), bytes_(std::move(bytes)) {
  Preamble preamble{};
  std::memcpy(&preamble, read(0, sizeof preamble).data(), sizeof preamble);
  if (preamble.version != kIndexVersion) throw BadIndex(path_);
  unpack(sizeof preamble, preamble.head_bytes, head_);
  blocks_offset_ = sizeof preamble + preamble.head_bytes;
}

std::string Index::read(uint64_t offset, uint64_t size) const {
  if (path_.empty()) return bytes_.substr(offset, size);
  // Not kept open, since a session may have more segments than we have descriptors.
  const UniqueFd file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || size > kMaxFrameBytes) throw BadIndex(path_);
  std::string bytes(size, '\0');
  if (pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes))
    throw BadIndex(path_);
  return bytes;
}

void Index::unpack(uint64_t offset, uint64_t size, google::protobuf::MessageLite& message) const {
  thread_local const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::string packed = read(offset, size);
  const uint64_t plain_size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (plain_size > kMaxFrameBytes) throw BadIndex(path_);
  std::string plain(plain_size, '\0');
  if (ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), packed.data(),
                          packed.size()) != plain_size ||
      !message.ParseFromString(plain)) {
    throw BadIndex(path_);
  }
}

std::vector<Entry> Index::entries(const internal::IndexBlock& block, int shift) const {
  internal::IndexEntries columns;
  unpack(blocks_offset_ + block.offset(), block.bytes(), columns);
  std::vector<Entry> entries(columns.count_size());
  int64_t bucket = 0;
  for (int row = 0, single = 0; row < columns.count_size(); ++row) {
    bucket += columns.bucket_delta(row);
    const auto count = static_cast<int64_t>(columns.count(row));
    const auto offset = static_cast<int64_t>(count == 1 ? columns.offset(single++) : 0);
    entries[row] = {(bucket << shift) + offset, columns.duration(row), count,
                    static_cast<int64_t>(columns.name(row))};
  }
  return entries;
}

std::vector<Point> Index::points(const internal::IndexBlock& block) const {
  internal::IndexPoints columns;
  unpack(blocks_offset_ + block.offset(), block.bytes(), columns);
  const auto& min = columns.min().empty() ? columns.last() : columns.min();
  const auto& max = columns.max().empty() ? columns.last() : columns.max();
  std::vector<Point> points(columns.last_size());
  int64_t time = 0;
  for (int row = 0; row < columns.last_size(); ++row) {
    time += columns.time_delta(row);
    points[row] = {time, min[row], max[row], columns.last(row)};
  }
  return points;
}

internal::IndexNames Index::names(int block) const {
  internal::IndexNames names;
  const internal::IndexBlock& place = head_.name_blocks(block);
  unpack(blocks_offset_ + place.offset(), place.bytes(), names);
  return names;
}

}  // namespace kernwire::timeline
