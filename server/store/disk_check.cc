#include "server/store/disk_check.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/text/text.h"
#include "common/values/units.h"
#include "server/base/outage_error.h"
#include "server/base/setting_names.h"

namespace kernwire::server {
namespace {

constexpr int64_t kPause = 5 * kSecond;
constexpr int64_t kOverdueAfter = 60 * kSecond;
// One full journal file.
constexpr uintmax_t kLeastRoom = 16 << 20;
// By default a tenth of the disk stays free, up to this.
constexpr uintmax_t kLargestDefaultReserve = uintmax_t{2} << 30;

std::string disk_outage(const std::string& cause) {
  return cannot_use("its disk", cause);
}

void try_writing(const fs::path& folder) try {
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  // Some network file systems give no sizes.
  if (space.capacity > 0 && space.available < kLeastRoom) {
    throw Error(ErrorCode::kExhausted,
                "only " + format_size(static_cast<int64_t>(space.available)) + " is free");
  }
  const fs::path path = folder / "write-check";
  const UniqueFd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  unlink(path.c_str());
  write_all(file.get(), "ok\n", path.native());
  if (fsync(file.get()) != 0) throw_errno("cannot write " + path.string());
} catch (const Error& error) {
  throw Error(error.code(), disk_outage(error.what()));
}

}  // namespace

void require_reserve(const fs::path& folder, std::optional<int64_t> min_free_bytes) {
  std::error_code unknown;
  const fs::space_info disk = fs::space(folder, unknown);
  // Some network file systems give no sizes.
  if (unknown || disk.capacity == 0) return;
  const auto free = static_cast<int64_t>(disk.available);
  const int64_t reserve = min_free_bytes.value_or(
      static_cast<int64_t>(std::min(disk.capacity / 10, kLargestDefaultReserve)));
  if (free >= reserve) return;
  throw Error(
      ErrorCode::kExhausted,
      fmt::format("the collector takes no more records, since the disk of {} has {} free, and the "
                  "collector must leave {} free. Make room, as with `kernwire rm`, or lower {}.",
                  valid_utf8(folder.native()), format_size(free), format_size(reserve),
                  setting_name("min-free")));
}

DiskCheck::DiskCheck(fs::path folder, std::optional<int64_t> min_free_bytes)
    : folder_(std::move(folder)), min_free_bytes_(min_free_bytes) {
  check();
  checking_.emplace(kPause, [this] { check(); });
}

void DiskCheck::check() {
  std::string trouble;
  try {
    try_writing(folder_);
    require_reserve(folder_, min_free_bytes_);
  } catch (const Error& error) {
    trouble = error.what();
  }
  const std::lock_guard lock(mutex_);
  trouble_ = trouble;
  checked_at_ = monotonic_ns();
}

std::string DiskCheck::trouble() const {
  const std::lock_guard lock(mutex_);
  return monotonic_ns() - checked_at_ > kOverdueAfter ? disk_outage("it does not answer")
                                                      : trouble_;
}

}  // namespace kernwire::server
