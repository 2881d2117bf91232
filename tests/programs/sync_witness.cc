// A preloaded library that notes what a process has synced, so that tests/e2e/disk.py can leave its
// files as a power cut would. It can also kill the process between two steps on the disk.
//
// WITNESSED_DISK names a file system, and WITNESS_NOTES a folder for these files:
//   INODE   a file's contents when it was last synced, or a folder's entries as "INODE d|f NAME"
//   trap    "N TEXT": die at the Nth point from the first step whose path has TEXT. There is a
//           point before and after each sync, rename and unlink.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

namespace {

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string note_path(const std::string& name) {
  const char* notes = std::getenv("WITNESS_NOTES");
  return std::string(notes != nullptr ? notes : "/nonexistent") + "/" + name;
}

std::string contents_of(const std::string& path) {
  std::string contents;
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return contents;
  std::array<char, 16384> buffer{};
  for (ssize_t got = 0; (got = read(fd, buffer.data(), buffer.size())) > 0;) {
    contents.append(buffer.data(), got);
  }
  close(fd);
  return contents;
}

std::string entries_of(const std::string& path) {
  std::string entries;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return entries;
  while (const dirent* entry = readdir(folder)) {
    const std::string name = entry->d_name;
    if (name == "." || name == "..") continue;
    entries += std::to_string(entry->d_ino) + (entry->d_type == DT_DIR ? " d " : " f ") + name;
    entries += '\n';
  }
  closedir(folder);
  return entries;
}

void keep_note(ino_t inode, const std::string& text) {
  const std::string path = note_path(std::to_string(inode));
  const std::string partial = path + "." + std::to_string(getpid());
  const int fd = open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (write(fd, text.data(), text.size()) != static_cast<ssize_t>(text.size())) std::abort();
  close(fd);
  next<decltype(rename)>("rename")(partial.c_str(), path.c_str());
}

std::mutex mutex;
int points_passed = 0;

void pass_point(const std::string& path) {
  const int saved = errno;
  const std::lock_guard lock(mutex);
  const std::string trap = contents_of(note_path("trap"));
  const size_t space = trap.find(' ');
  if (space != std::string::npos &&
      (points_passed > 0 || path.find(trap.substr(space + 1)) != std::string::npos)) {
    ++points_passed;
    if (points_passed >= std::stoi(trap)) kill(getpid(), SIGKILL);
  }
  errno = saved;
}

template <typename Step>
int between_points(const std::string& path, Step step) {
  pass_point(path);
  const int result = step();
  pass_point(path);
  return result;
}

int witness_sync(int fd, const char* function) {
  const auto sync = next<decltype(fsync)>(function);
  const char* disk_path = std::getenv("WITNESSED_DISK");
  struct stat disk{};
  struct stat file{};
  if (disk_path == nullptr || stat(disk_path, &disk) != 0 || fstat(fd, &file) != 0 ||
      file.st_dev != disk.st_dev) {
    return sync(fd);
  }
  const std::string link = "/proc/self/fd/" + std::to_string(fd);
  std::array<char, 4096> path{};
  if (readlink(link.c_str(), path.data(), path.size() - 1) < 0) std::abort();
  return between_points(path.data(), [&] {
    const std::lock_guard lock(mutex);
    keep_note(file.st_ino, S_ISDIR(file.st_mode) ? entries_of(link) : contents_of(link));
    return sync(fd);
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

int fsync(int fd) {
  return witness_sync(fd, "fsync");
}

int fdatasync(int fd) {
  return witness_sync(fd, "fdatasync");
}

int rename(const char* from, const char* to) noexcept {
  return between_points(to, [&] { return next<decltype(rename)>("rename")(from, to); });
}

int unlink(const char* path) noexcept {
  return between_points(path, [&] { return next<decltype(unlink)>("unlink")(path); });
}

int remove(const char* path) noexcept {
  return between_points(path, [&] { return next<decltype(remove)>("remove")(path); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
#pragma GCC visibility pop
