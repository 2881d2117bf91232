#include "agent/run/escape_watcher.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "agent/diagnosis/notes.h"
#include "agent/host/process_tree.h"
#include "common/os/clock.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr size_t kMostReported = 64;

// Empty if it can't be read, or the program has written its title over it, as many servers do.
std::optional<Environment> starting_environment(const fs::path& proc) {
  const auto bytes = read_file(proc / "environ");
  if (!bytes || bytes->find(std::string(2, '\0')) != std::string::npos) return std::nullopt;
  return Environment(split(*bytes, '\0'));
}

bool has_no_descriptor_left(pid_t pid, const fs::path& proc) {
  constexpr rlim_t kPlenty = 64;
  rlimit limit{};
  if (prlimit(pid, RLIMIT_NOFILE, nullptr, &limit) != 0 || limit.rlim_cur > kPlenty) return false;
  std::error_code ignored;
  for (rlim_t fd = 0; fd < limit.rlim_cur; ++fd) {
    if (!fs::is_symlink(proc / "fd" / std::to_string(fd), ignored)) return false;
  }
  return true;
}

}  // namespace

bool EscapeWatcher::is_due(int64_t now) {
  if (now < next_look_) return false;
  period_ = std::min(kSecond, period_ + 10 * kMillisecond);
  next_look_ = now + period_;
  return true;
}

void EscapeWatcher::read_last_words() {
  for (const fs::path& link : list_directory(last_words_)) {
    std::error_code failure;
    const std::string words = fs::read_symlink(link, failure);
    const auto pid = parse_integer(link.filename().native());
    if (failure || !pid || found_.size() >= kMostReported) continue;
    if (!found_.insert(static_cast<pid_t>(*pid)).second) continue;
    const std::string program = words.substr(0, words.find(": "));
    outbox_.add_note(make_note(
        recorder_.add_unprobed(*pid, {program}), notes::kProcessRefused,
        fmt::format("Pid {} used CUDA or NVTX, but could not start the probe ({}). So its work is "
                    "missing. If it runs under `ulimit -n` or `ulimit -v`, raise that limit.",
                    *pid, words)));
  }
}

// A process with no descriptor left can't load the entry library, and so can't report that itself.
// Nor can we see whether it has started CUDA.
void EscapeWatcher::look_at_limits(pid_t pid, const fs::path& proc) {
  if (!has_no_descriptor_left(pid, proc)) return;
  const std::string maps = read_file(proc / "maps").value_or("");
  if (maps.find("/libcuda.so") == std::string::npos ||
      maps.find(entry_.filename().native()) != std::string::npos) {
    return;
  }
  found_.insert(pid);
  outbox_.add_note(make_note(
      recorder_.add_unprobed(pid, command_line_of(pid)), notes::kProcessRefused,
      fmt::format("Pid {} has loaded the CUDA driver, but has no file descriptor left to load the "
                  "probe with. So its work may be missing. Raise `ulimit -n`.",
                  pid)));
}

void EscapeWatcher::look_at(const std::vector<pid_t>& tree) {
  read_last_words();
  for (const pid_t pid : tree) {
    if (recorder_.has_probe_in(pid) || found_.contains(pid) || found_.size() >= kMostReported) {
      continue;
    }
    const fs::path proc = fs::path("/proc") / std::to_string(pid);
    const auto environment = starting_environment(proc);
    if (!environment) continue;
    const std::string injected = environment->get("CUDA_INJECTION64_PATH");
    if (injected == entry_ && environment->has(probe::kSocketVariable)) {
      look_at_limits(pid, proc);
      continue;
    }
    // Our own helper runs without the probe too.
    const std::vector<std::string> argv = command_line_of(pid);
    if (argv.empty() || fs::path(argv.front()).parent_path() == entry_.parent_path()) continue;
    if (read_file(proc / "maps").value_or("").find("/libcuda.so") == std::string::npos) continue;
    // The first reading may have caught it in mid-exec, when it shows no environment.
    const auto again = starting_environment(proc);
    if (!again || again->entries() != environment->entries()) continue;

    found_.insert(pid);
    const int64_t process = recorder_.add_unprobed(pid, argv);
    const bool replaced = !injected.empty() && injected != entry_;
    outbox_.add_note(
        replaced
            ? make_note(process, notes::kOtherProfiler,
                        fmt::format("Pid {} ({}) is not recorded: another tool has set its "
                                    "CUDA_INJECTION64_PATH to {}. Run without that tool.",
                                    pid, argv.front(), injected))
            : make_note(process, notes::kProbeNotLoaded,
                        fmt::format("Pid {} ({}) has loaded the CUDA driver, but is not recorded: "
                                    "whatever started it removed Kernwire's variables. Make that "
                                    "program pass on CUDA_INJECTION64_PATH, NVTX_INJECTION64_PATH "
                                    "and {}, or put `kernwire run` after it.",
                                    pid, argv.front(), probe::kSocketVariable)));
  }
}

}  // namespace kernwire::agent
