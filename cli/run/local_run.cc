#include "cli/run/local_run.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/collector/local_collector.h"
#include "cli/run/job.h"
#include "cli/run/recording_file.h"
#include "cli/run/room.h"
#include "common/launch/foreground_agent.h"
#include "common/os/clock.h"
#include "common/os/ids.h"
#include "common/os/resource_limits.h"
#include "common/os/signals.h"
#include "common/os/spawn_or_become.h"
#include "common/schema/notes.h"
#include "common/terminal/terminal.h"

namespace kernwire::cli {
namespace {

constexpr int kWatchMilliseconds = 1000;
// How long we wait for the agent after a signal that found no program running. It may wait 2 s for
// leftover processes, flush for 2 s and deliver for 5 s.
constexpr int64_t kPatienceAfterSignal = 12 * kSecond;

class LocalRun {
 public:
  LocalRun(const Settings& settings, const v1::RunSpec& run, const LaunchOptions& options)
      : settings_(settings), options_(options) {
    plan_.set_session(run.has_job() ? session_id_of(run.job()) : new_session_id());
    plan_.set_source(new_source_id());
    *plan_.mutable_run() = run;
    for (const std::string& entry : settings.environment().entries()) plan_.add_environment(entry);
    plan_.set_detached(options.detach || run.self_test());
    result_.session = plan_.session();
    result_.source = plan_.source();
  }

  RunResult run();

 private:
  void prepare();
  fs::path spool_folder(const std::string& name) const;
  void record_to(const fs::path& output);
  void record_in_working_folder();
  void recover_orphans();
  void follow(ForegroundAgent& agent);
  void on_event(const internal::Event& event);
  void on_signal(const CaughtSignal& signal, ForegroundAgent& agent);
  void reap_children();
  void run_unprofiled();
  void wait_for_program();
  void recover_own_spool();
  bool program_runs() const { return program_ > 0 && !status_; }
  bool may_detach() const {
    return options_.detach && tried_collector_ && program_.value_or(0) > 0;
  }

  const Settings& settings_;
  const LaunchOptions& options_;
  SignalQueue signals_{SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  internal::Plan plan_;
  std::optional<LocalCollector> collector_;
  RunResult result_;
  std::optional<pid_t> program_;  // 0 while it is being started
  std::optional<int> status_;
  std::optional<int> stop_signal_;  // a signal that came with no program to pass it to
  int64_t give_up_at_ = INT64_MAX;
  bool left_agent_ = false;
  bool tried_collector_ = false;
  bool has_outcome_ = false;
};

// Empty on a host with no writable disk, where the agent spools in memory.
fs::path LocalRun::spool_folder(const std::string& name) const {
  try {
    return default_spool_directory(settings_.environment()) / name;
  } catch (const Error&) {
    return {};
  }
}

void LocalRun::record_to(const fs::path& output) {
  result_.recording = clear_recording_path(output, plan_.session(), plan_.source());
  result_.shares_folder = plan_.run().has_job() && result_.recording != output;
  plan_.set_recording(fs::absolute(result_.recording));
  // The program's output passes through a folder there.
  plan_.set_spool_root(plan_.detached() ? spool_folder("output") : fs::path());
}

// The user did not ask for a recording here, so a failure to write one must not stop the program.
void LocalRun::record_in_working_folder() {
  const std::string name =
      "kernwire-" + plan_.session() + (plan_.run().has_job() ? "/" : ".kernwire");
  try {
    record_to(name);
  } catch (const UsageError& refusal) {
    const fs::path elsewhere = spool_folder("recordings");
    if (elsewhere.empty()) {
      throw Error(ErrorCode::kPrecondition,
                  refusal.what() + std::string(" /var/tmp and /tmp can't take a recording either. "
                                               "A run with --server needs no disk."));
    }
    make_directories(elsewhere);
    say("the working directory can't be written, so the recording goes to " + elsewhere.string() +
        " on " + host_name() + ".");
    record_to(elsewhere / name);
  }
}

void LocalRun::prepare() {
  if (const std::string shortage = shortage_for_recording(); !shortage.empty())
    throw Error(ErrorCode::kExhausted, "there is no room to profile: " + shortage);
  if (!options_.output.empty()) return record_to(options_.output);
  const v1::RunSpec& run = plan_.run();
  if (run.has_job() && !settings_.names_a_collector() &&
      may_span_hosts(settings_.environment(), {run.argv().begin(), run.argv().end()})) {
    return record_in_working_folder();
  }
  const internal::Endpoint endpoint = settings_.collector();
  // With no home and no /tmp, the store would be in /dev/shm. In a container that is small, is
  // needed by the program, and vanishes when the container ends.
  if (endpoint.address().empty() &&
      settings_.local_store().native().starts_with("/dev/shm/kernwire-"))
    return record_in_working_folder();
  try {
    if (endpoint.address().empty()) collector_.emplace(settings_);
    const std::string shortage = shortage_for_upload(collector_ && !collector_->is_listening());
    if (!shortage.empty())
      throw Error(ErrorCode::kExhausted, "there is no room to use a collector: " + shortage);
    if (collector_) collector_->ensure_running();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    collector_.reset();
    say(error.what() + std::string(" This run makes a recording instead."));
    return record_in_working_folder();
  }
  *plan_.mutable_collector() = endpoint;
  // One for each collector, so that nothing is ever delivered to the wrong one.
  plan_.set_spool_root(spool_folder(short_digest(endpoint.address() + endpoint.socket_path())));
}

// Delivers what earlier runs left behind when they were killed with their agents. The recovery goes
// on after we exit.
void LocalRun::recover_orphans() {
  if (!plan_.recording().empty() || list_directory(plan_.spool_root()).empty()) return;
  internal::Plan plan;
  *plan.mutable_collector() = plan_.collector();
  plan.set_spool_root(plan_.spool_root());
  plan.set_detached(true);
  plan.mutable_recovery();
  const ForegroundAgent agent(plan, settings_.environment());
}

void LocalRun::reap_children() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (pid == program_ && !status_) status_ = shell_status(status);
  }
}

void LocalRun::on_event(const internal::Event& event) {
  if (!event.session().empty()) result_.session = event.session();
  if (event.has_program_pid()) program_ = event.program_pid();
  // The agent passes an early signal on, and the rest is up to the program.
  if (event.program_pid() > 0) {
    stop_signal_.reset();
    give_up_at_ = INT64_MAX;
  }
  if (event.has_message()) say(event.message());
  if (event.has_program_status()) status_ = event.program_status();
  if (event.has_connected() || event.has_outcome()) {
    if (!std::exchange(tried_collector_, true)) announce_start(options_, result_);
  }
  if (event.has_connected() && !event.connected() && options_.detach) {
    say("the collector can't be reached. The run goes on, and keeps its records until it can.");
  }
  if (!event.has_outcome()) return;
  has_outcome_ = true;
  result_.stored = event.outcome().uploaded();
  result_.notes.assign(event.outcome().notes().begin(), event.outcome().notes().end());
  result_.exit_code = event.outcome().exit_code();
}

void LocalRun::on_signal(const CaughtSignal& signal, ForegroundAgent& agent) {
  if (signal.number == SIGCHLD) return reap_children();
  if (signal.number != SIGUSR1 && signal.number != SIGUSR2 && !program_runs() && !stop_signal_) {
    stop_signal_ = signal.number;
    give_up_at_ = monotonic_ns() + kPatienceAfterSignal;
  }
  agent.forward_signal(signal.number, signal.from_terminal && !plan_.detached());
}

// Until the agent has finished or died, or we may leave it.
void LocalRun::follow(ForegroundAgent& agent) {
  int64_t next_watch = monotonic_ns() + kWatchMilliseconds * kMillisecond;
  while (!has_outcome_ && !may_detach()) {
    std::array<pollfd, 2> waiting = {{{agent.socket(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}}};
    poll(waiting.data(), waiting.size(), kWatchMilliseconds);
    if (waiting[0].revents != 0) {
      const auto event = agent.next_event();
      if (!event) return;
      on_event(*event);
    } else if (const auto signal = signals_.next()) {
      on_signal(*signal, agent);
    } else if (monotonic_ns() > give_up_at_ && status_) {
      say("not waiting for the agent, which goes on with session " + result_.session + ".");
      result_.exit_code = *status_;
      left_agent_ = true;
      return;
    } else if (monotonic_ns() > give_up_at_) {
      kill(agent.pid(), SIGKILL);
    }
    if (collector_ && monotonic_ns() >= next_watch) {
      collector_->revive();
      next_watch = monotonic_ns() + kWatchMilliseconds * kMillisecond;
    }
  }
}

// With the agent gone, the program is our own child.
void LocalRun::wait_for_program() {
  for (reap_children(); !status_ && program_ > 0 && kill(*program_, 0) == 0; reap_children()) {
    const auto signal = signals_.next(kWatchMilliseconds);
    if (signal && signal->number != SIGCHLD && !signal->from_terminal) {
      kill(*program_, signal->number);
    }
  }
  if (!status_) say("the agent died before it could tell how the program ended.");
  result_.exit_code = status_.value_or(kExitNotAsAsked);
}

void LocalRun::run_unprofiled() {
  result_.recording.clear();
  if (const auto signal = stop_signal_ ? stop_signal_ : pending_stop_signal()) {
    say("the program was not started, since kernwire got a signal to stop.");
    result_.exit_code = 128 + *signal;
    return;
  }
  if (options_.strict || plan_.detached()) {
    throw Error(ErrorCode::kInternal, "the program was not started, since it can't be profiled.");
  }
  say("running the program without profiling it.");
  const v1::RunSpec& run = plan_.run();
  SpawnOptions program{.argv = {run.argv().begin(), run.argv().end()},
                       .environment = settings_.environment(),
                       .cwd = run.cwd()};
  for (const std::string& entry : run.env()) program.environment.put(entry);
  program.environment.unset("KERNWIRE_TOKEN");
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  try {
    program_ = spawn_or_become(program);
    wait_for_program();
  } catch (const SpawnError& error) {
    if (error.step != SpawnError::Step::kExec) throw;
    say(error.what());
    result_.exit_code = error.error_number == ENOENT ? 127 : 126;
  }
}

void LocalRun::recover_own_spool() {
  if (!plan_.recording().empty()) {
    result_.notes.push_back(notes::kAgentDied.make(
        "The agent died in mid-run. The recording opens up to its last whole batch."));
    return;
  }
  if (collector_) collector_->revive();
  if (status_) plan_.mutable_recovery()->set_exit_code(*status_);
  plan_.mutable_recovery();
  const int exit_code = result_.exit_code;
  try {
    ForegroundAgent agent(plan_, settings_.environment());
    follow(agent);
  } catch (const std::exception& error) {
    say(explain(error));
  }
  result_.exit_code = exit_code;
}

RunResult LocalRun::run() {
  // So that the program stays ours to wait for if its agent dies.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  try {
    prepare();
    recover_orphans();
    ForegroundAgent agent(plan_, settings_.environment());
    follow(agent);
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    say(explain(error));
  }
  result_.detached = may_detach() && !has_outcome_;
  if (!program_ && !has_outcome_) {
    run_unprofiled();
  } else if (!result_.detached && !has_outcome_ && !left_agent_) {
    wait_for_program();
    recover_own_spool();
  }
  // A program that ends at once under --detach must still give its id.
  if (options_.detach && program_ > 0) result_.detached = true;
  signals_.release();
  return result_;
}

}  // namespace

RunResult run_locally(const Settings& settings, const v1::RunSpec& run,
                      const LaunchOptions& options) {
  return LocalRun(settings, run, options).run();
}

}  // namespace kernwire::cli
