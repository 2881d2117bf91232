#include "common/import/formats/input.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "common/os/error.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

constexpr size_t kReadBytes = 128 << 10;
// A browser or a copier sometimes compresses a file that already was.
constexpr int kMaxCompressions = 3;
constexpr uint64_t kAlwaysAllowedBytes = uint64_t{1} << 30;

bool is_zstd(std::string_view head) {
  const bool is_skippable_frame =
      head.size() >= 4 && (head[0] & 0xf0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18";
  return head.starts_with("\x28\xb5\x2f\xfd") || is_skippable_frame;
}

}  // namespace

Input::Input(const fs::path& name, UniqueFd file, bool is_pipe, Progress progress)
    : path_(name), file_(std::move(file)), is_plain_file_(!is_pipe) {
  source_ = [this, progress = std::move(progress)](std::string& out) {
    const size_t old_size = out.size();
    out.resize(old_size + kReadBytes);
    const ssize_t got = TEMP_FAILURE_RETRY(::read(file_.get(), out.data() + old_size, kReadBytes));
    if (got < 0) throw_errno("it cannot be read");
    out.resize(old_size + got);
    file_bytes_ += got;
    if (progress) progress(file_bytes_);
    return got > 0;
  };
  add_decoders();
}

Input::Input(const fs::path& name, std::string bytes)
    : path_(name),
      source_([](std::string&) { return false; }),
      buffer_(std::move(bytes)),
      file_bytes_(buffer_.size()) {
  add_decoders();
}

void Input::add_decoders() {
  // Hands what was peeked at, and the rest, to a decoder.
  const auto rest = [this]() -> ByteSource {
    is_plain_file_ = false;
    return [head = std::exchange(buffer_, {}), source = std::move(source_),
            ended = std::exchange(at_end_, false)](std::string& out) mutable {
      if (head.empty()) return !ended && source(out);
      out += std::exchange(head, {});
      return true;
    };
  };
  for (int layer = 0; layer < kMaxCompressions; ++layer) {
    if (peek(4).starts_with("\x1f\x8b")) {
      source_ = gzip_decoder(rest(), cut_short_);
    } else if (is_zstd(peek(4))) {
      source_ = zstd_decoder(rest(), cut_short_);
    }
  }
  if (peek(2).starts_with("\xff\xfe")) {
    source_ = utf16_decoder(rest(), std::endian::little);
  } else if (peek(2).starts_with("\xfe\xff")) {
    source_ = utf16_decoder(rest(), std::endian::big);
  }
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  if (peek(kMark.size()).starts_with(kMark)) {
    skip(kMark.size());
    is_plain_file_ = false;
  }
}

bool Input::fill() {
  if (at_end_) return false;
  buffer_.erase(0, std::exchange(consumed_, 0));
  try {
    at_end_ = !source_(buffer_);
  } catch (const Error& error) {
    refuse(error.what());
  }
  const uint64_t unpacked = position_ + buffer_.size();
  if (unpacked > kMaxUnpackedBytes) {
    refuse(fmt::format("it holds more than the limit of {}. Record a shorter stretch.",
                       format_size(kMaxUnpackedBytes)));
  }
  if (unpacked > kAlwaysAllowedBytes && unpacked / kMaxUnpackingRatio > file_bytes_) {
    refuse(
        fmt::format("it unpacks to more than the limit of {} times its size. If it is a real "
                    "profile, unpack it first.",
                    format_count(kMaxUnpackingRatio)));
  }
  return !at_end_;
}

std::string_view Input::peek(size_t bytes) {
  while (buffer_.size() - consumed_ < bytes && fill()) {
  }
  return std::string_view(buffer_).substr(consumed_);
}

void Input::skip(size_t bytes) {
  consumed_ += bytes;
  position_ += bytes;
}

std::string_view Input::read() {
  const std::string_view piece = peek(1);
  skip(piece.size());
  return piece;
}

UniqueFd Input::open_plain() {
  if (!is_plain_file_ && !copy_) {
    copy_ = std::make_unique<ScratchFile>();
    for (std::string_view piece = read(); !piece.empty(); piece = read()) copy_->append(piece);
  }
  UniqueFd plain(fcntl(copy_ ? copy_->fd() : file_.get(), F_DUPFD_CLOEXEC, 0));
  if (!plain) throw_errno("cannot open " + path_.string());
  return plain;
}

void Input::refuse(const std::string& problem) const {
  throw Error(ErrorCode::kInvalid, fmt::format("cannot import {}: {}", path_.native(), problem));
}

}  // namespace kernwire::readers
