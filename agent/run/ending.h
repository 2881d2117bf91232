#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/capture/recorder.h"

namespace kernwire::agent {

// Decides when a run is over, and ends its process tree when asked to. Driven by tick().
//
// The run goes on after its program has exited while a process that it left behind is being
// recorded, or might still be. Ending always flushes first, so that the data shows what each
// process was in the middle of.
class Ending {
 public:
  struct Hooks {
    std::function<std::vector<pid_t>()> tree;  // the run's living processes
    std::function<void(const std::string&)> tell_user;
  };

  Ending(Recorder& recorder, Hooks hooks) : recorder_(recorder), hooks_(std::move(hooks)) {}

  void program_started(pid_t pid) { program_ = pid; }
  void program_exited(int status);
  // Flush, then SIGTERM and at last SIGKILL to every process.
  void end_tree();
  // The user has signalled the run. `deliver` if the program has not had the signal already.
  void pass_signal(int number, bool deliver);

  // The signal by which the run was asked to stop, or 0.
  int stop_signal() const { return stop_signal_; }

  // True once the run is over.
  bool tick();
  // The processes that were still running when the run ended.
  const std::vector<pid_t>& left_running() const { return left_running_; }

 private:
  void flush_then(std::function<void()> action);
  void signal_tree(int number);
  bool waits_for_leftovers(int64_t now);

  Recorder& recorder_;
  Hooks hooks_;
  pid_t program_ = 0;
  std::optional<int64_t> exited_at_;
  std::optional<int64_t> kill_at_;
  std::optional<int64_t> flush_deadline_;
  std::vector<std::function<void()>> after_flush_;
  int64_t last_probe_seen_ = 0;
  int64_t next_look_ = 0;
  bool ending_tree_ = false;
  int stop_signal_ = 0;
  bool died_of_stop_signal_ = false;
  bool told_user_ = false;
  bool over_ = false;
  std::vector<pid_t> left_running_;
};

}  // namespace kernwire::agent
