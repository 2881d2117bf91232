#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kernwire {

namespace fs = std::filesystem;

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~UniqueFd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) {
    if (fd_ >= 0) close(fd_);
    fd_ = fd;
  }

 private:
  int fd_ = -1;
};

// These throw Error, naming the path. Descriptors are closed on exec.
UniqueFd open_file(const fs::path& path, int flags, mode_t mode = 0600);
void write_all(int fd, std::string_view data, std::string_view what);
void sync_path(const fs::path& path);
// Replaces the file whole, or not at all.
void write_file_atomically(const fs::path& path, std::string_view data, mode_t mode = 0600);
// Makes the folder and its parents for the owner alone, with their entries synced.
void make_directories(const fs::path& path);
// The same, for a folder in a place that others can write to. It refuses a folder that others own
// or can use.
void make_private_directory(const fs::path& path);

// Empty if the file can't be read. For small files.
std::optional<std::string> read_file(const fs::path& path);
// Hands over the file, up to `limit` bytes of it. Throws Error.
void read_in_pieces(const fs::path& path, uint64_t limit,
                    const std::function<void(std::string_view)>& consume);
// Sorted. Empty if the folder can't be read.
std::vector<fs::path> list_directory(const fs::path& path);
// Whether this path, taken from some folder, names something inside it.
bool stays_within_folder(const fs::path& path);
// Removes a file or a tree as far as it can.
void remove_quietly(const fs::path& path);
// Holds an exclusive lock while the result is open. Not open if another process has the lock.
UniqueFd try_lock(const fs::path& path);

}  // namespace kernwire
