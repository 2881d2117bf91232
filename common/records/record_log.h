// The checksummed file that holds a source's header and batches: a spool file, a journal file or
// a recording. docs/formats.md specifies it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "common/os/files.h"
#include "kernwire/v1/batch.pb.h"

namespace kernwire {

// A record log is the preamble, and then a frame for each entry.
std::string record_log_preamble();
std::string record_log_frame(const v1::LogEntry& entry);

class RecordLogWriter {
 public:
  // Creates the file, which must not exist, with the header as its first entry. Throws Error.
  RecordLogWriter(fs::path path, const v1::SourceHeader& header, mode_t mode = 0600);

  // Adds the batch whole, or throws Error and leaves the file as it was.
  void append(const v1::EncodedBatch& batch);
  // Makes all that was appended, and the file's name, survive a power cut.
  void sync();

  const fs::path& path() const { return path_; }
  uint64_t size() const { return size_; }

 private:
  void append_bytes(const std::string& bytes);

  fs::path path_;
  UniqueFd fd_;
  uint64_t size_ = 0;
  bool name_synced_ = false;
};

class RecordLogReader {
 public:
  static constexpr uint64_t kWholeFile = std::numeric_limits<uint64_t>::max();

  // Reads no further than `limit` bytes. Throws Error if the file is not a record log that we can
  // read.
  explicit RecordLogReader(const fs::path& path, uint64_t limit = kWholeFile);
  // For a regular file that is open already. `name` stands for it in errors.
  RecordLogReader(UniqueFd file, const fs::path& name);

  // A reader that repairs one changed byte in each entry as it reads. Use it only for a file that
  // we wrote, and that only a disk fault can have changed.
  static RecordLogReader mending(const fs::path& path, uint64_t limit = kWholeFile);

  // The next whole entry, passing over damage. Empty at the end.
  std::optional<v1::LogEntry> next();
  // The same, passing over headers too.
  std::optional<v1::EncodedBatch> next_batch();

  // Just past the last entry read. A later reader may seek there.
  uint64_t position() const { return position_; }
  void seek(uint64_t position) { position_ = position; }

  // Bytes passed over between good entries: corruption.
  uint64_t damaged_bytes() const { return damaged_bytes_; }
  // Once next() is empty, the bytes after the last good entry: usually a write cut short.
  uint64_t tail_bytes() const { return end_ - position_; }

 private:
  RecordLogReader(const fs::path& path, uint64_t limit, bool mends);
  RecordLogReader(UniqueFd file, uint64_t limit, fs::path name, bool mends);

  std::string read_at(uint64_t offset, uint64_t size) const;
  std::optional<v1::LogEntry> entry_at(uint64_t offset);
  uint64_t find_marker(uint64_t from) const;

  fs::path path_;
  UniqueFd fd_;
  uint64_t end_ = 0;
  uint64_t position_ = 0;
  uint64_t damaged_bytes_ = 0;
  bool mends_ = false;
};

}  // namespace kernwire
