#include "server/store/store_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/host.h"
#include "common/os/log.h"
#include "common/text/text.h"

namespace kernwire::server {
namespace {

constexpr int64_t kRenewalPeriod = 5 * kSecond;
constexpr time_t kLeaseSeconds = 60;

[[noreturn]] void refuse(const fs::path& directory, std::string_view holder) {
  throw Error(ErrorCode::kExists, fmt::format("another collector ({}) is using {}. Stop it; for a "
                                              "local one, run `kernwire shutdown` on its host.",
                                              holder, directory.native()));
}

// Empty if the lease is gone, or is this machine's: then the file lock has the last word.
std::optional<std::string> other_host_in(const fs::path& lease) {
  const auto text = read_file(lease);
  if (!text) return std::nullopt;
  const std::string_view claim = trim(*text);
  const std::string host(claim.substr(0, claim.rfind(' ')));
  return host == host_name() || claim.ends_with(" " + boot_id()) ? std::nullopt
                                                                 : std::optional(host);
}

}  // namespace

StoreLock::StoreLock(const fs::path& directory)
    : lease_(directory / "holder"), claim_(fmt::format("{} {}\n", host_name(), boot_id())) {
  make_directories(directory);
  lock_ = try_lock(directory / "lock");
  if (!lock_) refuse(directory, trim(read_file(directory / "lock").value_or("")));
  try {
    take_lease();
  } catch (const Error& error) {
    // A full disk must not stop us, or nobody could remove a session to make room.
    if (error.code() == ErrorCode::kExists) throw;
    log_line(error.what());
  }
  const std::string holder = fmt::format("pid {} on {}\n", getpid(), host_name());
  if (ftruncate(lock_.get(), 0) == 0) {
    [[maybe_unused]] const ssize_t written = write(lock_.get(), holder.data(), holder.size());
  }
  renewal_.emplace(kRenewalPeriod, [this] { renew_lease(); });
}

StoreLock::~StoreLock() {
  renewal_.reset();
  if (read_file(lease_) == claim_) remove_quietly(lease_);
}

// By the file server's clock, which stamps both files.
bool StoreLock::is_stale(const fs::path& path) const {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat now{};
  struct stat then{};
  return futimens(lock_.get(), nullptr) == 0 && fstat(lock_.get(), &now) == 0 &&
         fstat(file.get(), &then) == 0 && now.st_mtime - then.st_mtime > kLeaseSeconds;
}

void StoreLock::take_lease() {
  // mkdir is atomic on every file system, so one host at a time reads and replaces the lease.
  const fs::path turn = lease_.string() + ".turn";
  constexpr int kAttempts = 100;
  for (int attempt = 1; mkdir(turn.c_str(), 0700) != 0 && errno == EEXIST; ++attempt) {
    if (attempt == kAttempts) break;  // its creator died while holding it
    usleep(20'000);
  }
  const std::shared_ptr<void> leave(nullptr, [&turn](void*) { rmdir(turn.c_str()); });
  if (const auto host = other_host_in(lease_); host && !is_stale(lease_))
    refuse(lease_.parent_path(), "on " + *host + ", unless it died in the last minute");
  write_file_atomically(lease_, claim_);
}

void StoreLock::renew_lease() {
  if (const auto host = other_host_in(lease_)) {
    log_line(*host + " took the store over while this collector was stalled, so it stops");
    _exit(1);
  }
  utimensat(AT_FDCWD, lease_.c_str(), nullptr, 0);
}

}  // namespace kernwire::server
