#include "cli/export/written_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <iomanip>
#include <map>
#include <sstream>

#include "common/crypto/sha256.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct Stamp {
  bool operator==(const Stamp&) const = default;

  int64_t bytes = 0;
  int64_t written_ns = 0;
};

using List = std::map<fs::path, Stamp>;

// Empty for anything but a plain file. A link is the user's own.
std::optional<Stamp> stamp_of(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Stamp{status.st_size, status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec};
}

// The same however its folder was named.
fs::path full_path(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored).parent_path(), ignored) / path.filename();
}

List parse(const std::string& text) {
  List list;
  std::istringstream lines(text);
  std::string path;
  for (Stamp stamp; lines >> stamp.bytes >> stamp.written_ns >> std::quoted(path);)
    list[path] = stamp;
  return list;
}

std::string to_text(const List& list) {
  std::ostringstream lines;
  for (const auto& [path, stamp] : list)
    lines << stamp.bytes << ' ' << stamp.written_ns << ' ' << std::quoted(path.native()) << '\n';
  return lines.str();
}

// A run that is writing its log there holds the lock. A file that was made read-only stays too.
bool remove_if_unchanged(const fs::path& path, Stamp stamp) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file || (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)) return false;
  return stamp_of(path) == stamp && unlink(path.c_str()) == 0;
}

}  // namespace

WrittenFiles::WrittenFiles(const Settings& settings, const fs::path& place)
    : list_(settings.export_lists() / hex(Sha256().add(full_path(place).native()).finish())) {}

int64_t WrittenFiles::replace_with(
    const std::vector<fs::path>& written,
    const std::function<bool(const fs::path&, int64_t)>& is_outdated) const {
  if (std::error_code ignored; written.empty() && !fs::exists(list_, ignored)) return 0;
  int64_t removed = 0;
  try {
    make_directories(list_.parent_path());
    // A job's tasks take turns.
    const UniqueFd file = open_file(list_, O_WRONLY | O_CREAT);
    TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX));
    List list;
    for (const fs::path& path : written) {
      if (const auto stamp = stamp_of(path)) list[full_path(path)] = *stamp;
    }
    for (const auto& [path, stamp] : parse(read_file(list_).value_or(""))) {
      if (list.contains(path) || stamp_of(path) != stamp) continue;
      if (is_outdated(path, stamp.written_ns) && remove_if_unchanged(path, stamp)) {
        ++removed;
      } else {
        list[path] = stamp;
      }
    }
    if (ftruncate(file.get(), 0) != 0) throw_errno("cannot write " + list_.string());
    write_all(file.get(), to_text(list), list_.native());
  } catch (const Error& error) {
    say(
        fmt::format("the list of exported files was not saved, so a later export to this folder "
                    "will not remove them: {}",
                    error.what()));
  }
  return removed;
}

}  // namespace kernwire::cli
