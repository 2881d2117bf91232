#include "common/records/record_log.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "common/os/checksum.h"
#include "common/os/error.h"
#include "common/records/batch_codec.h"

namespace kernwire {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kSignature = "KERNWIRE";
constexpr uint32_t kFormatVersion = 1;
constexpr uint64_t kPreambleBytes = kSignature.size() + sizeof kFormatVersion;
constexpr uint32_t kMarker = 0xE7574BF5;
constexpr uint32_t kMaxEntryBytes = kMaxBatchBytes + 4096;

struct Frame {
  uint32_t marker;
  uint32_t length;
  uint32_t payload_crc;
  // With its own checksum, a false or damaged frame costs no read of its claimed length.
  uint32_t frame_crc;
};

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

uint32_t frame_crc_of(const Frame& frame) {
  return crc_of(bytes_of(frame).substr(0, offsetof(Frame, frame_crc)));
}

bool differ_in_one_byte(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(),
                                                    std::not_equal_to()) == 1;
}

void mend(Frame& frame) {
  const uint32_t found = frame_crc_of(frame);
  if (differ_in_one_byte(bytes_of(found), bytes_of(frame.frame_crc))) frame.frame_crc = found;
  for (const ByteFix fix : one_byte_fixes(offsetof(Frame, frame_crc), found, frame.frame_crc))
    reinterpret_cast<uint8_t*>(&frame)[fix.position] ^= fix.bits;
}

// Wider damage can look like one byte's to a CRC, so the batch's own checksum must agree.
bool parse_mended(const std::string& payload, uint32_t crc, v1::LogEntry& entry) {
  return std::ranges::any_of(
      one_byte_fixes(payload.size(), crc_of(payload), crc), [&](ByteFix fix) {
        std::string mended = payload;
        mended[fix.position] = static_cast<char>(mended[fix.position] ^ fix.bits);
        return entry.ParseFromString(mended) &&
               (entry.has_header() || passes_own_checksum(entry.batch()));
      });
}

// Anything that is not a regular file reads as empty.
UniqueFd open_regular_file(const fs::path& path) {
  UniqueFd file = open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  fstat(file.get(), &status);
  return S_ISREG(status.st_mode) ? std::move(file) : UniqueFd();
}

}  // namespace

std::string record_log_preamble() {
  return std::string(kSignature) + std::string(bytes_of(kFormatVersion));
}

std::string record_log_frame(const v1::LogEntry& entry) {
  const std::string payload = entry.SerializeAsString();
  Frame frame{kMarker, static_cast<uint32_t>(payload.size()), crc_of(payload), 0};
  frame.frame_crc = frame_crc_of(frame);
  return std::string(bytes_of(frame)) + payload;
}

RecordLogWriter::RecordLogWriter(fs::path path, const v1::SourceHeader& header, mode_t mode)
    : path_(std::move(path)), fd_(open_file(path_, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, mode)) {
  v1::LogEntry entry;
  *entry.mutable_header() = header;
  try {
    append_bytes(record_log_preamble() + record_log_frame(entry));
  } catch (const Error&) {
    remove_quietly(path_);
    throw;
  }
}

void RecordLogWriter::append(const v1::EncodedBatch& batch) {
  v1::LogEntry entry;
  *entry.mutable_batch() = batch;
  append_bytes(record_log_frame(entry));
}

void RecordLogWriter::append_bytes(const std::string& bytes) {
  try {
    write_all(fd_.get(), bytes, path_.native());
  } catch (const Error&) {
    [[maybe_unused]] const int undone = ftruncate(fd_.get(), static_cast<off_t>(size_));
    throw;
  }
  size_ += bytes.size();
}

void RecordLogWriter::sync() {
  if (fdatasync(fd_.get()) != 0) throw_errno("cannot sync " + path_.string());
  if (!name_synced_) sync_path(fs::absolute(path_).parent_path());
  name_synced_ = true;
}

RecordLogReader::RecordLogReader(const fs::path& path, uint64_t limit)
    : RecordLogReader(path, limit, false) {}

RecordLogReader::RecordLogReader(UniqueFd file, const fs::path& name)
    : RecordLogReader(std::move(file), kWholeFile, name, false) {}

RecordLogReader RecordLogReader::mending(const fs::path& path, uint64_t limit) {
  return {path, limit, true};
}

RecordLogReader::RecordLogReader(const fs::path& path, uint64_t limit, bool mends)
    : RecordLogReader(open_regular_file(path), limit, path, mends) {}

RecordLogReader::RecordLogReader(UniqueFd file, uint64_t limit, fs::path name, bool mends)
    : path_(std::move(name)), fd_(std::move(file)), position_(kPreambleBytes), mends_(mends) {
  end_ = std::min<uint64_t>(std::max<off_t>(lseek(fd_.get(), 0, SEEK_END), 0), limit);
  const std::string preamble = read_at(0, kPreambleBytes);
  if (mends && differ_in_one_byte(preamble, record_log_preamble())) return;
  if (preamble.size() < kPreambleBytes || !preamble.starts_with(kSignature)) {
    throw Error(
        ErrorCode::kInvalid,
        path_.string() +
            " is not a Kernwire recording: a recording is a file that begins with KERNWIRE.");
  }
  uint32_t version = 0;
  std::memcpy(&version, preamble.data() + kSignature.size(), sizeof version);
  if (version != kFormatVersion) {
    throw Error(ErrorCode::kInvalid, path_.string() + " has format version " +
                                         std::to_string(version) +
                                         ", which this Kernwire does not know. Upgrade Kernwire.");
  }
}

std::string RecordLogReader::read_at(uint64_t offset, uint64_t size) const {
  std::string bytes(offset < end_ ? std::min(size, end_ - offset) : 0, '\0');
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(
        fd_.get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done)));
    if (got < 0) throw_errno("cannot read " + path_.string());
    if (got == 0) break;
    done += got;
  }
  bytes.resize(done);
  return bytes;
}

std::optional<v1::LogEntry> RecordLogReader::entry_at(uint64_t offset) {
  Frame frame{};
  const std::string head = read_at(offset, sizeof frame);
  if (head.size() < sizeof frame) return std::nullopt;
  std::memcpy(&frame, head.data(), sizeof frame);
  const bool mends = mends_ && offset == position_;
  if (mends) mend(frame);
  if (frame.marker != kMarker || frame.frame_crc != frame_crc_of(frame) ||
      frame.length > kMaxEntryBytes) {
    return std::nullopt;
  }
  const std::string payload = read_at(offset + sizeof frame, frame.length);
  v1::LogEntry entry;
  if (payload.size() != frame.length) return std::nullopt;
  const bool is_whole = crc_of(payload) == frame.payload_crc
                            ? entry.ParseFromString(payload)
                            : mends && parse_mended(payload, frame.payload_crc, entry);
  if (!is_whole) return std::nullopt;
  damaged_bytes_ += offset - position_;
  position_ = offset + sizeof frame + frame.length;
  return entry;
}

uint64_t RecordLogReader::find_marker(uint64_t from) const {
  constexpr uint64_t kStride = 4096;
  for (; from < end_; from += kStride) {
    const size_t found = read_at(from, kStride + sizeof kMarker - 1).find(bytes_of(kMarker));
    if (found != std::string::npos) return from + found;
  }
  return end_;
}

std::optional<v1::LogEntry> RecordLogReader::next() {
  for (uint64_t offset = position_; offset < end_; offset = find_marker(offset + 1)) {
    if (auto entry = entry_at(offset)) return entry;
  }
  return std::nullopt;
}

std::optional<v1::EncodedBatch> RecordLogReader::next_batch() {
  while (auto entry = next()) {
    if (entry->has_batch()) return std::move(*entry->mutable_batch());
  }
  return std::nullopt;
}

}  // namespace kernwire
