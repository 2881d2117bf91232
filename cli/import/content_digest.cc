#include "cli/import/content_digest.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include "common/crypto/sha256.h"
#include "common/os/error.h"
#include "common/terminal/progress_bar.h"

namespace kernwire::cli {
namespace {

// Each piece has a digest of its own, so that several threads can work on one file.
constexpr uint64_t kPieceBytes = 4 << 20;
constexpr size_t kReadBytes = 128 << 10;
constexpr size_t kMostThreads = 8;

struct Piece {
  const fs::path* file;
  uint64_t offset;
  std::string digest;
};

// GMAC, which is several times as fast as SHA-256. Its key is no secret, so someone could make two
// files that it takes for one. The 40 bits of a session's id allow that with any hash, and these
// sessions are only ever on the user's own collector.
class Fingerprint {
 public:
  Fingerprint() {
    constexpr std::array<unsigned char, 16> kKey{}, kNonce{};
    if (!context_ ||
        EVP_EncryptInit(context_.get(), EVP_aes_128_gcm(), kKey.data(), kNonce.data()) != 1)
      throw Error(ErrorCode::kInternal, "OpenSSL offers no AES-GCM.");
  }

  void add(std::string_view bytes) {
    int taken = 0;
    check(EVP_EncryptUpdate(context_.get(), nullptr, &taken,
                            reinterpret_cast<const unsigned char*>(bytes.data()),
                            static_cast<int>(bytes.size())));
  }

  std::string finish() {
    std::string tag(EVP_GCM_TLS_TAG_LEN, '\0');
    int written = 0;
    check(EVP_EncryptFinal(context_.get(), reinterpret_cast<unsigned char*>(tag.data()), &written));
    check(
        EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, EVP_GCM_TLS_TAG_LEN, tag.data()));
    return tag;
  }

 private:
  static void check(int result) {
    if (result != 1) throw Error(ErrorCode::kInternal, "OpenSSL's AES-GCM failed.");
  }

  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_{EVP_CIPHER_CTX_new(),
                                                                            EVP_CIPHER_CTX_free};
};

std::string digest_of(const Piece& piece) {
  const UniqueFd file = open_file(*piece.file, O_RDONLY);
  Fingerprint hash;
  std::string buffer(kReadBytes, '\0');
  for (uint64_t done = 0; done < kPieceBytes;) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(file.get(), buffer.data(),
                                                 std::min(kReadBytes, kPieceBytes - done),
                                                 static_cast<off_t>(piece.offset + done)));
    if (got < 0) throw_errno("cannot read " + piece.file->native());
    if (got == 0) break;
    hash.add(std::string_view(buffer).substr(0, got));
    done += got;
  }
  return hash.finish();
}

}  // namespace

std::string content_digest(const std::vector<fs::path>& files, std::string_view salt) {
  Sha256 whole;
  whole.add(fmt::format("{} {} {}", salt.size(), salt, files.size()));
  std::vector<Piece> pieces;
  uint64_t total = 0;
  for (const fs::path& file : files) {
    const uint64_t bytes = fs::file_size(file);
    whole.add(fmt::format(" {}\n", bytes));
    for (uint64_t offset = 0; offset < bytes; offset += kPieceBytes)
      pieces.push_back({&file, offset});
    total += bytes;
  }

  std::atomic<size_t> next = 0;
  const auto work = [&](ProgressBar* bar) {
    for (size_t i = next++; i < pieces.size(); i = next++) {
      pieces[i].digest = digest_of(pieces[i]);
      if (bar != nullptr) bar->show(total / pieces.size() * i);
    }
  };
  const auto threads = std::min<size_t>(std::thread::hardware_concurrency(), kMostThreads);
  std::vector<std::future<void>> others;
  // If no thread can be started, the work runs in get() instead.
  while (others.size() + 1 < threads)
    others.push_back(std::async(std::launch::async | std::launch::deferred, work, nullptr));
  ProgressBar bar("Checking", total);
  work(&bar);
  for (std::future<void>& other : others) other.get();
  for (const Piece& piece : pieces) whole.add(piece.digest);
  return whole.finish();
}

}  // namespace kernwire::cli
