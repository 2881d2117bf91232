#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/import/formats/decoders.h"
#include "common/import/formats/scratch_file.h"

namespace kernwire::readers {

// A file's contents as a stream: unpacked if it is gzip or zstd, in UTF-8 if a byte-order mark
// says UTF-16, and without that mark. Everything throws Error, naming the file.
class Input {
 public:
  // Hears how many bytes of the file itself have been read.
  using Progress = std::function<void(uint64_t bytes)>;

  static constexpr uint64_t kMaxUnpackedBytes = uint64_t{256} << 30;
  // Past its first GiB, a file may unpack to this many times the bytes read.
  static constexpr uint64_t kMaxUnpackingRatio = 1000;

  Input(const fs::path& name, UniqueFd file, bool is_pipe = false, Progress progress = {});
  // For tests and fuzzers: `bytes` stand for a file called `name`.
  Input(const fs::path& name, std::string bytes);
  Input(const Input&) = delete;

  const fs::path& path() const { return path_; }
  // Whether it is a regular file that needs no decoding.
  bool is_plain_file() const { return is_plain_file_; }

  // Views last until the next peek or read.
  // The next `bytes` or more, or all that is left, without consuming them.
  std::string_view peek(size_t bytes);
  // Consumes bytes that peek returned.
  void skip(size_t bytes);
  // Consumes the next piece. Empty at the end.
  std::string_view read();

  // How many bytes were consumed.
  uint64_t position() const { return position_; }
  // Known at the end: the compressed stream stopped short.
  bool cut_short() const { return cut_short_; }

  // For a reader that must seek, before it consumes anything: the file itself if that is plain,
  // else a temporary copy. Read it with pread.
  UniqueFd open_plain();

  // Throws "cannot import PATH: PROBLEM". Give the cause, the position and the fix.
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  void add_decoders();
  bool fill();

  fs::path path_;
  UniqueFd file_;
  ByteSource source_;
  std::string buffer_;
  size_t consumed_ = 0;  // of buffer_
  uint64_t position_ = 0;
  uint64_t file_bytes_ = 0;
  bool is_plain_file_ = false;
  bool at_end_ = false;
  bool cut_short_ = false;
  std::unique_ptr<ScratchFile> copy_;
};

}  // namespace kernwire::readers
