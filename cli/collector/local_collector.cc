#include "cli/collector/local_collector.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <thread>

#include "common/options/collector_limits.h"
#include "common/os/clock.h"
#include "common/os/signals.h"
#include "common/os/spawn.h"
#include "common/os/unix_socket.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kPatience = 30 * kSecond;
// Another collector that was starting or stopping may have held the store for a moment.
constexpr int kAttempts = 3;
constexpr uintmax_t kLongestLog = 1 << 20;
constexpr const char* kLogFile = "collector.log";

[[noreturn]] void refuse(const std::string& cause) {
  const bool names_a_limit =
      cause.find("`ulimit -") != std::string::npos || cause.find("pids.max") != std::string::npos;
  throw Error(ErrorCode::kUnavailable,
              "the local collector did not start: " + cause + (cause.ends_with('.') ? "" : ".") +
                  (names_a_limit ? "" : " Set KERNWIRE_HOME to keep sessions in another folder."));
}

}  // namespace

void check_local_settings(const Settings& settings) {
  try {
    read_limits(settings.local_settings_file());
  } catch (const Error& error) {
    const std::string cause = error.what();
    throw Error(ErrorCode::kUnavailable,
                "the local collector cannot use its settings: " + cause +
                    (cause.ends_with('.') || cause.ends_with('?') ? "" : "."));
  }
}

LocalCollector::LocalCollector(const Settings& settings)
    : settings_(settings),
      store_(settings.local_store()),
      socket_(settings.with_server("local").collector().socket_path()) {}

bool LocalCollector::is_listening() const {
  return static_cast<bool>(connect_to_own_socket(socket_));
}

void LocalCollector::start() {
  make_directories(store_);
  std::error_code missing;
  const bool keep_log = fs::file_size(store_ / kLogFile, missing) < kLongestLog;
  const UniqueFd log =
      open_file(store_ / kLogFile, O_WRONLY | O_CREAT | O_APPEND | (keep_log ? 0 : O_TRUNC));
  const UniqueFd null = open_file("/dev/null", O_RDWR);
  SpawnOptions server{.argv = {installed_file("bin/kernwire-server"), "--data", store_,
                               "--local-settings", settings_.local_settings_file()},
                      .environment = settings_.environment(),
                      .cwd = "/",
                      .stdio = {null.get(), null.get(), log.get()},
                      .close_other_fds = true,
                      .new_session = true};
  if (settings_.has_temporary_store())
    server.argv.push_back("--temporary-for=" + std::to_string(getpid()));
  server.argv.insert(server.argv.end(), {"--local-socket", socket_});
  server.environment.unset("KERNWIRE_TOKEN");
  child_ = spawn(server);
}

bool LocalCollector::is_starting() {
  if (child_ != 0 && waitpid(child_, nullptr, WNOHANG) != 0) child_ = 0;
  return child_ != 0;
}

// The lock file says "pid N on HOST". Taking the lock to test it would upset a start.
std::string LocalCollector::holder_on_this_host() const {
  const std::vector<std::string> words = split(trim(read_file(store_ / "lock").value_or("")), ' ');
  if (words.size() != 4 || words[3] != host_name()) return {};
  const std::string command = read_file("/proc/" + words[1] + "/cmdline").value_or("");
  return command.find("--local-socket") != std::string::npos ? words[1] : "";
}

void LocalCollector::ensure_running() {
  // A run's legacy log is made in a temporary store, and a mistake in the settings file must not
  // prevent it.
  if (!settings_.has_temporary_store()) check_local_settings(settings_);
  const int64_t deadline = monotonic_ns() + kPatience;
  std::error_code missing;
  const uintmax_t earlier_log = fs::file_size(store_ / kLogFile, missing);
  for (int attempts = 0; !is_listening(); std::this_thread::sleep_for(2ms)) {
    if (pending_stop_signal())
      throw Error(ErrorCode::kCancelled, "stopped while the local collector was starting.");
    const bool late = monotonic_ns() > deadline;
    if (!late && (is_starting() || (attempts > 0 && !holder_on_this_host().empty()))) continue;
    if (!late && ++attempts <= kAttempts) {
      try {
        start();
      } catch (const Error& error) {
        refuse(error.what());
      }
      continue;
    }
    std::string words = read_file(store_ / kLogFile).value_or("");
    if (earlier_log <= words.size()) words.erase(0, earlier_log);
    const std::vector<std::string> log = split(words, '\n');
    refuse(log.empty() ? "it gave no reason" : log.back());
  }
}

void LocalCollector::revive() {
  try {
    if (!is_starting() && !is_listening()) start();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the upload's own failure is reported
  }
}

bool LocalCollector::wait_until_stopped(const std::string& holder) const {
  const int64_t deadline = monotonic_ns() + kPatience;
  // Wait for this holder only, since a run in progress starts a new collector at once.
  while (holder_on_this_host() == holder && !holder.empty()) {
    if (monotonic_ns() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace kernwire::cli
