#include "cli/import/content_digest.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "common/crypto/sha256.h"
#include "common/os/error.h"
#include "common/terminal/progress_bar.h"

namespace kernwire::cli {
namespace {

// Each piece has a SHA-256 of its own, so that several threads can work on one file.
constexpr uint64_t kPieceBytes = 4 << 20;
constexpr size_t kReadBytes = 128 << 10;
constexpr size_t kMostThreads = 8;

struct Piece {
  const fs::path* file;
  uint64_t offset;
  std::string digest;
};

std::string digest_of(const Piece& piece) {
  const UniqueFd file = open_file(*piece.file, O_RDONLY);
  Sha256 hash;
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
  // With no thread to be had, one runs in get().
  while (others.size() + 1 < threads)
    others.push_back(std::async(std::launch::async | std::launch::deferred, work, nullptr));
  ProgressBar bar("Checking", total);
  work(&bar);
  for (std::future<void>& other : others) other.get();
  for (const Piece& piece : pieces) whole.add(piece.digest);
  return whole.finish();
}

}  // namespace kernwire::cli
