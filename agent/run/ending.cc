#include "agent/run/ending.h"

#include <fmt/format.h>

#include <csignal>

#include "agent/host/process_tree.h"
#include "common/os/clock.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::agent {
namespace {

constexpr int64_t kFlushPatience = 2 * kSecond;
constexpr int64_t kTermToKill = 5 * kSecond;
// A process stuck in the driver can outlast SIGKILL.
constexpr int64_t kKillPatience = 10 * kSecond;
// How long a leftover process has to begin using CUDA, once other processes have been recorded.
constexpr int64_t kLeftoverGrace = 2 * kSecond;
// A signal to the whole job can end the program before it reaches us.
constexpr int64_t kSignalPatience = 300 * kMillisecond;
constexpr int64_t kLookPeriod = 50 * kMillisecond;

}  // namespace

void Ending::program_exited(int status) {
  died_of_stop_signal_ = status == 128 + SIGINT || status == 128 + SIGTERM;
  exited_at_ = last_probe_seen_ = monotonic_ns();
}

void Ending::flush_then(std::function<void()> action) {
  if (!flush_deadline_) {
    recorder_.request_flush();
    flush_deadline_ = monotonic_ns() + kFlushPatience;
  }
  after_flush_.push_back(std::move(action));
}

void Ending::signal_tree(int number) {
  for (const pid_t pid : hooks_.tree()) kill(pid, number);
}

void Ending::end_tree() {
  if (std::exchange(ending_tree_, true)) return;
  flush_then([this] {
    signal_tree(SIGTERM);
    signal_tree(SIGCONT);
    kill_at_ = monotonic_ns() + kTermToKill;
  });
}

void Ending::pass_signal(int number, bool deliver) {
  const auto send = [this, number, deliver] {
    if (deliver && !exited_at_) kill(program_, number);
  };
  if (number == SIGUSR1 || number == SIGUSR2) return send();
  stop_signal_ = number;
  if (number == SIGTERM) return flush_then(send);
  send();
}

bool Ending::waits_for_leftovers(int64_t now) {
  if (recorder_.has_live_probes()) last_probe_seen_ = now;
  if (stop_signal_ != 0) return now - *exited_at_ < kLeftoverGrace;
  // If nothing has been recorded yet, the leftover processes are probably what the user wants to
  // profile.
  return !recorder_.any_probe_loaded() || now - last_probe_seen_ < kLeftoverGrace;
}

bool Ending::tick() {
  const int64_t now = monotonic_ns();
  if (flush_deadline_) {
    if (recorder_.flush_pending() && now < *flush_deadline_) return false;
    flush_deadline_.reset();
    for (const auto& action : std::exchange(after_flush_, {})) action();
  }
  if (over_) return true;
  if (kill_at_ && now >= *kill_at_) signal_tree(SIGKILL);
  if (kill_at_ && now >= *kill_at_ + kKillPatience) return true;
  if (!exited_at_ || (told_user_ && now < next_look_)) return false;
  const bool awaits_signal = died_of_stop_signal_ && stop_signal_ == 0 && !ending_tree_;
  if (awaits_signal && now - *exited_at_ < kSignalPatience) return false;
  next_look_ = now + kLookPeriod;

  left_running_ = hooks_.tree();
  if (left_running_.empty() && (ending_tree_ || !recorder_.has_live_probes())) return true;
  if (ending_tree_) return false;
  if (!waits_for_leftovers(now)) {
    flush_then([this] { over_ = true; });
  } else if (!told_user_ && now - *exited_at_ > kLeftoverGrace && !left_running_.empty()) {
    told_user_ = true;
    hooks_.tell_user(fmt::format(
        "the program has exited. Waiting for {} that it left running ({}); Ctrl-C stops waiting.",
        counted(std::ssize(left_running_), "process", "processes"),
        valid_utf8(shell_join(command_line_of(left_running_.front())).substr(0, 80))));
  }
  return false;
}

}  // namespace kernwire::agent
