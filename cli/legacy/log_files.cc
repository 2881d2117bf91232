#include "cli/legacy/log_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "cli/export/written_files.h"
#include "common/import/formats/nvidia_files.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

// Enough for a warning on each of a configuration's options, before the header.
constexpr size_t kHeadBytes = 256 << 10;
// A file whose time is further in the future than this can't be from a run on another host whose
// clock is a little ahead.
constexpr int64_t kClockTolerance = 60 * kSecond;

std::string expand(const std::string& pattern, int64_t context, int64_t pid) {
  std::string path;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' ? pattern[i + 1] : '\0';
    if (code == 'd' || code == 'p') {
      path += std::to_string(code == 'd' ? context : pid);
    } else {
      path += pattern[i];
    }
    if (code == 'd' || code == 'p' || code == '%') ++i;
  }
  return path;
}

bool holds_context(const std::string& pattern) {
  return expand(pattern, 0, 0) != expand(pattern, 1, 0);
}

// A file counts as a log only if it begins like one, since a script or a program may quote a log.
bool is_log(const fs::path& path) {
  std::string head;
  read_in_pieces(path, kHeadBytes, [&head](std::string_view piece) { head += piece; });
  while (head.starts_with("NV_Warning")) head.erase(0, std::min(head.find('\n'), head.size()) + 1);
  while (head.starts_with("# CUDA_") || head.starts_with("# TIMESTAMPFACTOR"))
    head.erase(0, std::min(head.find('\n'), head.size()) + 1);
  if (trim(head).empty()) return true;
  readers::Input first_line(path, head.substr(0, head.find('\n')));
  return readers::is_legacy_log(first_line);
}

bool is_same_file(const fs::path& path, int fd) {
  struct stat named{};
  struct stat opened{};
  return stat(path.c_str(), &named) == 0 && fstat(fd, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

// For a path such as /dev/stdout. Opening it again would overwrite the stream from its start.
UniqueFd own_stream_at(const fs::path& path) {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (is_same_file(path, fd)) return UniqueFd(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  }
  return {};
}

}  // namespace

std::string literal_pattern(const fs::path& path) {
  std::string pattern;
  for (const char c : path.native()) pattern.append(c == '%' ? 2 : 1, c);
  return pattern;
}

LogFiles::LogFiles(std::string pattern, int64_t began_ns, std::string session)
    : pattern_(std::move(pattern)), began_ns_(began_ns), session_(std::move(session)) {}

bool LogFiles::holds_pid(const std::string& pattern) {
  return expand(pattern, 0, 0) != expand(pattern, 0, 1);
}

void LogFiles::check(const std::string& pattern) {
  fs::path path = expand(pattern, 0, 0);
  if (own_stream_at(path)) return;
  // We make the folders that are missing.
  while (access(path.c_str(), W_OK) != 0) {
    if (errno != ENOENT || !path.has_relative_path()) throw_errno("cannot write " + path.string());
    path = path.has_parent_path() ? path.parent_path() : ".";
  }
}

void LogFiles::remove_earlier(const std::string& pattern) {
  const fs::path path = expand(pattern, 0, 0);
  std::error_code ignored;
  if (fs::is_regular_file(fs::symlink_status(path, ignored)) && !own_stream_at(path) &&
      is_log(path))
    fs::remove(path, ignored);
}

LogFiles::Occupant LogFiles::open(const fs::path& path) {
  close();
  path_ = path;
  file_ = own_stream_at(path);
  if (file_) return Occupant::kNothingToKeep;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  // While we wait for the lock, another task may remove the file as an earlier run's.
  for (int attempt = 0; attempt < 2; ++attempt) {
    // With no reader, a named pipe would make us wait for good.
    file_ = open_file(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY, 0666);
    fcntl(file_.get(), F_SETFL, O_APPEND);
    if (fs::is_other(path, ignored)) return Occupant::kNothingToKeep;
    // Where the file system has locks, a job's tasks take turns.
    TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX));
    if (is_same_file(path, file_.get())) break;
  }

  struct stat status{};
  if (fstat(file_.get(), &status) != 0) throw_errno("cannot write " + path.string());
  const bool is_ours = std::ranges::count(paths_, path) > 0;
  if (!is_ours && !is_log(path)) return Occupant::kOtherFile;
  const int64_t written = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
  const bool is_new = written >= began_ns_ && written < realtime_ns() + kClockTolerance;
  if (status.st_size > 0 && (is_ours || is_new)) return Occupant::kNewLog;
  if (ftruncate(file_.get(), 0) != 0) throw_errno("cannot write " + path.string());
  return Occupant::kNothingToKeep;
}

void LogFiles::begin_log(std::optional<int64_t> pid) {
  const std::string first = expand(pattern_, 0, pid.value_or(0));
  int64_t& context = next_context_[first];
  std::vector<fs::path>& further = further_logs_[first];
  for (;;) {
    const fs::path wanted = expand(pattern_, context++, pid.value_or(0));
    Occupant occupant = open(wanted);
    if (occupant == Occupant::kOtherFile) {
      occupant = open(wanted.native() + "." + session_ + ".log");
      if (occupant == Occupant::kOtherFile)
        throw Error(ErrorCode::kExists, path_.string() + " exists, and is not a legacy log.");
      if (occupant == Occupant::kNothingToKeep)
        say(wanted.string() + " is not a legacy log, so it was left alone. See " + path_.string());
    }
    if (occupant == Occupant::kNothingToKeep && path_ == wanted && wanted != first)
      further.push_back(wanted);
    if (occupant == Occupant::kNothingToKeep || !holds_context(pattern_)) break;
  }
  if (std::ranges::count(paths_, path_) == 0) paths_.push_back(path_);
  std::error_code ignored;
  is_plain_file_ = fs::is_regular_file(path_, ignored);
}

void LogFiles::write(std::string_view text) {
  write_all(file_.get(), text, path_.native());
}

void LogFiles::close() {
  if (std::exchange(is_plain_file_, false)) {
    // A full disk may show only now.
    if (fdatasync(file_.get()) != 0 && errno != EINVAL)
      throw_errno("cannot write " + path_.string());
    // Set the file's time ourselves. The next run compares it with its own clock, and a file
    // server's clock may differ.
    const int64_t now = realtime_ns();
    const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {now / kSecond, now % kSecond}}};
    futimens(file_.get(), times.data());
  }
  file_.reset();
}

const std::vector<fs::path>& LogFiles::finish() {
  close();
  return paths_;
}

int64_t LogFiles::remove_surplus(const Settings& settings) const {
  const auto is_earlier = [this](const fs::path&, int64_t written) { return written < began_ns_; };
  int64_t removed = 0;
  for (const auto& [first, further] : further_logs_)
    removed += WrittenFiles(settings, first).replace_with(further, is_earlier);
  return removed;
}

}  // namespace kernwire::cli
