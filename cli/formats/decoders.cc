#include "cli/formats/decoders.h"

#include <fmt/format.h>
#include <utf8.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <utility>

#include "common/error.h"
#include "common/units.h"

namespace kernwire::cli {
namespace {

constexpr size_t kPieceBytes = 128 << 10;

// What is left of the piece that a decoder is working on.
struct Packed {
  ByteSource source;
  std::string piece;
  size_t used = 0;
  uint64_t earlier_bytes = 0;

  bool refill() {
    while (used == piece.size()) {
      earlier_bytes += std::exchange(used, 0);
      piece.clear();
      if (!source(piece)) return false;
    }
    return true;
  }

  [[noreturn]] void refuse(const char* format, const char* fault) const {
    throw Error(
        ErrorCode::kInvalid,
        fmt::format("its {} data is damaged at or before byte {} ({}). Copy it again.", format,
                    format_count(static_cast<int64_t>(earlier_bytes + used)), fault));
  }
};

}  // namespace

ByteSource gzip_decoder(ByteSource packed, bool& cut_short) {
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* done) {
    inflateEnd(done);
    delete done;
  });
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  if (inflateInit2(stream.get(), kGzipWindow) != Z_OK) throw std::bad_alloc();
  return [stream, &cut_short, in = Packed{std::move(packed)},
          between_members = false](std::string& out) mutable {
    const bool has_input = in.refill();
    // Tapes and some copiers pad a file with zeros.
    if (between_members && (!has_input || in.piece[in.used] == '\0')) return false;
    const size_t old_size = out.size();
    out.resize(old_size + kPieceBytes);
    stream->next_in = reinterpret_cast<Bytef*>(in.piece.data() + in.used);
    stream->avail_in = in.piece.size() - in.used;
    stream->next_out = reinterpret_cast<Bytef*>(out.data() + old_size);
    stream->avail_out = kPieceBytes;
    const int result = inflate(stream.get(), Z_NO_FLUSH);
    in.used = in.piece.size() - stream->avail_in;
    out.resize(out.size() - stream->avail_out);
    between_members = result == Z_STREAM_END;
    if (between_members) {
      inflateReset(stream.get());
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
      in.refuse("gzip", stream->msg != nullptr ? stream->msg : zError(result));
    } else if (!has_input && out.size() == old_size) {
      cut_short = true;
      return false;
    }
    return true;
  };
}

ByteSource zstd_decoder(ByteSource packed, bool& cut_short) {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  return [context, &cut_short, in = Packed{std::move(packed)},
          between_frames = false](std::string& out) mutable {
    const bool has_input = in.refill();
    if (between_frames && !has_input) return false;
    const size_t old_size = out.size();
    out.resize(old_size + kPieceBytes);
    ZSTD_inBuffer from{in.piece.data(), in.piece.size(), in.used};
    ZSTD_outBuffer to{out.data(), out.size(), old_size};
    const size_t result = ZSTD_decompressStream(context.get(), &to, &from);
    in.used = from.pos;
    out.resize(to.pos);
    if (ZSTD_isError(result) != 0) in.refuse("zstd", ZSTD_getErrorName(result));
    between_frames = result == 0;
    if (has_input || out.size() > old_size) return true;
    cut_short = cut_short || !between_frames;
    return false;
  };
}

ByteSource utf16_decoder(ByteSource text, std::endian order) {
  const size_t high = order == std::endian::little ? 1 : 0;
  return [text = std::move(text), high, bytes = std::string()](std::string& out) mutable {
    if (!text(bytes)) return false;
    const auto unit_at = [&](size_t at) -> uint32_t {
      return static_cast<uint8_t>(bytes[at + high]) << 8 |
             static_cast<uint8_t>(bytes[at + 1 - high]);
    };
    constexpr uint32_t kLead = 0xd800, kTrail = 0xdc00, kHalfMask = 0xfc00;
    size_t at = 0;
    for (; at + 2 <= bytes.size(); at += 2) {
      uint32_t code = unit_at(at);
      if ((code & kHalfMask) == kLead) {
        if (at + 4 > bytes.size()) break;
        if (const uint32_t next = unit_at(at + 2); (next & kHalfMask) == kTrail) {
          code = 0x10000 + ((code - kLead) << 10) + (next - kTrail);
          at += 2;
        }
      }
      const bool is_half = code >= kLead && code < kTrail + 0x400;
      utf8::unchecked::append(is_half ? 0xfffd : code, std::back_inserter(out));
    }
    bytes.erase(0, at);
    return true;
  };
}

}  // namespace kernwire::cli
