#include "agent/run/foreground.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <future>

#include "agent/delivery/recovery.h"
#include "agent/delivery/uploader.h"
#include "agent/diagnosis/counter_notes.h"
#include "agent/diagnosis/notes.h"
#include "agent/diagnosis/run_notes.h"
#include "agent/diagnosis/start_notes.h"
#include "agent/health/sampler.h"
#include "agent/host/launch_policy.h"
#include "agent/host/process_tree.h"
#include "agent/host/run_clock.h"
#include "agent/run/ending.h"
#include "agent/run/escape_watcher.h"
#include "agent/run/nested_run.h"
#include "agent/run/output_capture.h"
#include "agent/run/preload.h"
#include "agent/run/probe_server.h"
#include "agent/run/program.h"
#include "common/os/clock.h"
#include "common/os/message_pipe.h"
#include "common/os/resource_limits.h"
#include "common/os/signals.h"
#include "common/records/unknown_fields.h"
#include "common/rpc/grpc_threads.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using Descriptor = asio::posix::stream_descriptor;
using namespace std::chrono_literals;

constexpr auto kDrainPeriod = 10ms;
constexpr auto kDrainPeriodWhileEnding = 1ms;
constexpr int64_t kShipPeriod = 200 * kMillisecond;
constexpr int64_t kTrimPeriod = 2 * kSecond;
constexpr int64_t kRelayPatience = 2 * kSecond;
constexpr int64_t kDeliveryAfterCtrlC = kSecond;
constexpr int64_t kDeliveryAfterSignal = 5 * kSecond;
// Longer than the collector waits for a launch's other agents.
constexpr auto kLaunchPatience = 60s;
// Shorter than the collector waits for an instruction to be confirmed.
constexpr auto kStartPatience = 8s;
// A shell or the loader that gives up this soon has not started the program.
constexpr int64_t kFailedStartWithin = 10 * kSecond;
constexpr int kExitTimeout = 124;
constexpr int kExitNotAsAsked = 125;

// Events come from the loop and from the uploader's thread.
class Parent {
 public:
  explicit Parent(int socket) : socket_(socket) {}
  int socket() const { return socket_; }

  template <typename Fill>
  void tell(Fill fill) {
    internal::Event event;
    fill(event);
    const std::lock_guard lock(mutex_);
    send_message(socket_, event);
  }

  void say(const std::string& message) {
    tell([&](internal::Event& event) { event.set_message(message); });
  }

 private:
  int socket_;
  std::mutex mutex_;
};

// True at most once in each period.
bool is_due(int64_t& next, int64_t now, int64_t period) {
  if (now < next) return false;
  next = now + period;
  return true;
}

class Supervisor {
 public:
  Supervisor(const internal::Plan& plan, Parent& parent, SignalQueue& signals);
  internal::Outcome run();
  std::string session() const { return uploader_ ? uploader_->session() : plan_.session(); }

 private:
  bool plan_counters();
  bool start_program(const std::string& refusal);
  void step_aside();
  asio::awaitable<void> drain_until_over();
  asio::awaitable<void> watch_signals();
  asio::awaitable<void> watch_parent();
  void reap_children();
  void keep_schedule(int64_t now);
  void confirm_starts(int64_t now);
  void on_control(const v1::RunControl& control);
  std::vector<pid_t> tree() const;
  void collect_last_output();
  void deliver(internal::Outcome& outcome);

  const internal::Plan& plan_;
  Parent& parent_;
  SignalQueue& signals_;
  asio::io_context loop_;
  const fs::path helper_ = installed_file("lib/kernwire/kernwire-helper");
  const fs::path entry_ = installed_file("lib/kernwire/libkernwire-entry.so");
  SpawnOptions program_ = program_options(plan_, helper_);
  const Inspector inspector_{helper_, program_.environment, program_.account, program_.cwd};
  Spool spool_;
  Outbox outbox_{spool_};
  Recorder recorder_{outbox_, plan_.run(), inspector_};
  ProbeServer probes_;
  EscapeWatcher escapes_{recorder_, outbox_, entry_, probes_.last_words_folder()};
  HealthSampler health_{recorder_, outbox_, inspector_, spool_.header(), program_.environment};
  Ending ending_;
  std::optional<OutputCapture> output_;
  std::optional<Uploader> uploader_;  // none for a run that writes a recording

  pid_t pid_ = 0;
  bool relay_running_ = false;
  RunEnd end_;
  ClockStepWatch clock_steps_;
  std::vector<std::shared_ptr<std::promise<void>>> starts_to_confirm_;
  int64_t duration_to_come_ = 0;  // counted from when recording has really begun
  std::optional<int64_t> start_at_;
  std::optional<int64_t> pause_at_;
  std::optional<int64_t> timeout_at_;
};

Supervisor::Supervisor(const internal::Plan& plan, Parent& parent, SignalQueue& signals)
    : plan_(plan),
      parent_(parent),
      signals_(signals),
      spool_(plan.spool_root(), source_header(plan, program_),
             plan.spool_bytes() != 0 ? plan.spool_bytes() : Spool::kDefaultBytes),
      probes_(loop_, recorder_, inspector_, runtime_directory(Environment::current()).parent_path(),
              program_.account),
      ending_(recorder_,
              {[this] { return tree(); }, [this](const std::string& text) { parent_.say(text); }}) {
  const auto tell_connected = [this](bool connected, const std::string& session) {
    parent_.tell([&](internal::Event& event) {
      event.set_connected(connected);
      event.set_session(session);
    });
  };
  if (!plan.recording().empty()) {
    spool_.record_to(plan.recording());
    tell_connected(true, plan.session());
    return;
  }
  // Before the program starts, which may leave no room for them.
  if (!plan.collector().has_link()) start_grpc_threads();
  const auto post_control = [this](const v1::RunControl& control) {
    const auto done = std::make_shared<std::promise<void>>();
    const std::future<void> when_done = done->get_future();
    asio::post(loop_, [this, control, done] {
      on_control(control);
      starts_to_confirm_.push_back(done);
    });
    // Our next request confirms the instruction, and `kernwire start` must not return before
    // tracing is on. So wait here.
    if (control.action() == v1::RunControl::START) {
      when_done.wait_until(std::chrono::system_clock::now() + kStartPatience);
    }
  };
  uploader_.emplace(spool_, plan.collector(),
                    Uploader::Listener{tell_connected, post_control,
                                       [this](const std::string& text) { parent_.say(text); }});
}

bool Supervisor::plan_counters() {
  try {
    const CounterRun& counters =
        recorder_.plan_counters(locate_program(program_.argv.front(), program_));
    // At once, since the user may rather stop a long job than wait for its notes.
    if (!counters.obstacle().empty() && !plan_.run().self_test()) {
      parent_.say(counters.obstacle());
    }
    return true;
  } catch (const UsageError& error) {
    outbox_.add_note(refused_counters_note(error.what()));
    end_.exit_code = kExitNotAsAsked;
    return false;
  }
}

bool Supervisor::start_program(const std::string& refusal) {
  if (!refusal.empty()) {
    outbox_.add_note(make_note(0, notes::kLaunchRefused, refusal));
    end_.exit_code = kExitNotAsAsked;
    return false;
  }
  if (recorder_.wants_counters() && !plan_counters()) return false;
  SpawnOptions options = program_;
  inject_probe(options.environment, entry_, probes_.socket_path());
  preload_if_harmless(options, entry_);
  if (!plan_.run().self_test()) tell_outer_run(program_.environment);
  if (plan_.run().pytorch())
    inject_python_hooks(options.environment, entry_.parent_path() / "python");
  const int64_t start = run_time_ns();
  try {
    if (plan_.detached()) {
      output_.emplace(helper_, spool_.directory(), program_.account).attach(options);
      relay_running_ = true;
    }
    parent_.tell([](internal::Event& event) { event.set_program_pid(0); });
    pid_ = spawn(options);
  } catch (const Error& error) {
    StartFailure failure = diagnose_start(error, program_);
    if (plan_.run().has_job())
      failure.note.set_message("On " + spool_.header().host() + ": " + failure.note.message());
    outbox_.add_note(failure.note);
    end_.exit_code = failure.exit_code;
  }
  if (output_) output_->program_started();
  if (pid_ == 0) return false;
  parent_.tell([this](internal::Event& event) { event.set_program_pid(pid_); });
  recorder_.add_program(pid_, program_.argv, program_.environment, start);
  ending_.program_started(pid_);

  const v1::RunSpec& run = plan_.run();
  const int64_t now = monotonic_ns();
  if (run.delay_ns() > 0) start_at_ = now + run.delay_ns();
  if (!run.paused()) duration_to_come_ = run.duration_ns();
  if (run.timeout_ns() > 0) timeout_at_ = now + run.timeout_ns();
  return true;
}

// Call it once the program has inherited what it should. From here on, the agent is not part of the
// program's job.
void Supervisor::step_aside() {
  // With our own session, we survive a signal to the job's process group, even SIGKILL, and can
  // save the records. Our own process group would not be enough: inside the job's session, our
  // child's exit can orphan the job's group, and the kernel then sends that group SIGHUP if any
  // member is stopped.
  setsid();
  const UniqueFd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(null.get(), STDIN_FILENO);
  dup2(null.get(), STDOUT_FILENO);
  raise_open_file_limit();
}

std::vector<pid_t> Supervisor::tree() const {
  std::vector<pid_t> pids = descendants_of(getpid());
  if (output_) std::erase(pids, output_->relay());
  std::erase(pids, health_.helper());
  std::erase(pids, recorder_.helper());
  return pids;
}

void Supervisor::reap_children() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (output_ && pid == output_->relay()) {
      relay_running_ = false;
      if (WIFEXITED(status) && WEXITSTATUS(status) != 0) outbox_.add_note(lost_output_note());
    }
    recorder_.on_child_exit(pid, status);
    if (pid != pid_ || end_.exit_code) continue;
    end_.exit_code = shell_status(status);
    end_.ended_by_cancel = end_.cancelled;
    ending_.program_exited(*end_.exit_code);
    parent_.tell([this](internal::Event& event) { event.set_program_status(*end_.exit_code); });
  }
}

void Supervisor::on_control(const v1::RunControl& control) {
  if (const auto unknown = find_unknown_field(control)) {
    const std::string message =
        "An instruction from a newer Kernwire (" + *unknown +
        ") was not carried out. Upgrade Kernwire on " + spool_.header().host() +
        " for later runs. For this one, use a plain `start`, `pause` or `cancel`.";
    parent_.say(message);
    return outbox_.add_note(make_note(0, notes::kInstructionRefused, message));
  }
  if (control.action() == v1::RunControl::CANCEL) {
    end_.cancelled = true;
    return ending_.end_tree();
  }
  const bool start = control.action() == v1::RunControl::START;
  if (!start && control.action() != v1::RunControl::PAUSE) return;
  start_at_.reset();
  pause_at_.reset();
  const int64_t duration = control.duration_ns() > 0 ? control.duration_ns()
                           : plan_.run().paused()    ? plan_.run().duration_ns()
                                                     : 0;
  duration_to_come_ = start ? duration : 0;
  recorder_.set_recording(start);
}

void Supervisor::confirm_starts(int64_t now) {
  // One process that is stuck must not lengthen the others' window.
  if (recorder_.all_are_starting()) return;
  if (!start_at_ && duration_to_come_ > 0) pause_at_ = now + std::exchange(duration_to_come_, 0);
  if (recorder_.any_is_starting()) return;
  for (const auto& done : std::exchange(starts_to_confirm_, {})) done->set_value();
}

void Supervisor::keep_schedule(int64_t now) {
  const auto reached = [now](std::optional<int64_t>& time) {
    return time && now >= *time && std::exchange(time, std::nullopt).has_value();
  };
  if (reached(start_at_)) recorder_.set_recording(true);
  if (reached(pause_at_)) recorder_.set_recording(false);
  if (reached(timeout_at_)) {
    end_.timed_out = true;
    ending_.end_tree();
  }
}

asio::awaitable<void> Supervisor::drain_until_over() {
  asio::steady_timer timer(loop_);
  int64_t next_ship = 0;
  int64_t next_trim = 0;
  for (;;) {
    const int64_t now = monotonic_ns();
    keep_schedule(now);
    const bool more_output = output_ && output_->forward(outbox_);
    const bool behind = recorder_.drain();
    confirm_starts(now);
    clock_steps_.look();
    health_.tick(now);
    if (is_due(next_ship, now, kShipPeriod)) {
      if (uploader_) outbox_.set_collector_clock(uploader_->collector_clock());
      outbox_.ship();
    }
    if (!behind && is_due(next_trim, now, kTrimPeriod)) recorder_.trim_memory();
    if (escapes_.is_due(now)) escapes_.look_at(tree());
    if (ending_.tick()) co_return;
    const bool just_exited = end_.exit_code && ending_.left_running().empty();
    timer.expires_after(behind || more_output ? 0ms
                        : just_exited         ? kDrainPeriodWhileEnding
                                              : kDrainPeriod);
    co_await timer.async_wait(use_awaitable);
  }
}

asio::awaitable<void> Supervisor::watch_signals() {
  Descriptor signals(loop_, fcntl(signals_.fd(), F_DUPFD_CLOEXEC, 0));
  for (;;) {
    while (const auto signal = signals_.next()) {
      if (signal->number == SIGCHLD) reap_children();
      if (signal->number != SIGTERM) continue;
      // A scheduler signals every process of a job itself. Elsewhere, only we can pass it on.
      if (plan_.detached()) {
        end_.cancelled = true;
        ending_.end_tree();
      } else {
        ending_.pass_signal(SIGTERM, false);
      }
    }
    co_await signals.async_wait(Descriptor::wait_read, use_awaitable);
  }
}

asio::awaitable<void> Supervisor::watch_parent() {
  Descriptor socket(loop_, fcntl(parent_.socket(), F_DUPFD_CLOEXEC, 0));
  for (internal::ForwardedSignal signal;;) {
    co_await socket.async_wait(Descriptor::wait_read, use_awaitable);
    pollfd readable{parent_.socket(), POLLIN, 0};
    if (poll(&readable, 1, 0) <= 0) continue;
    if (!receive_message(parent_.socket(), signal)) co_return;
    ending_.pass_signal(signal.number(), !signal.from_terminal());
  }
}

void Supervisor::collect_last_output() {
  if (!output_) return;
  // The relay ends when its last writer has gone. A process that is left running prevents that, so
  // the wait has a deadline.
  const int64_t deadline = monotonic_ns() + kRelayPatience;
  while (relay_running_ && monotonic_ns() < deadline) {
    signals_.next(10);
    reap_children();
  }
  while (output_->forward(outbox_) && (!relay_running_ || monotonic_ns() < deadline + kSecond)) {
  }
}

void Supervisor::deliver(internal::Outcome& outcome) {
  if (!uploader_) {
    if (const std::string failure = spool_.finish_recording(); !failure.empty()) {
      *outcome.add_notes() =
          make_note(0, notes::kUploadIncomplete,
                    "The recording lacks records: " + failure + " Give -o a disk with more room.");
    }
    return spool_.remove_files();
  }
  // Another signal means that its sender will wait no longer. But the one that ended the program
  // may reach us only now, and a scheduler allows a job time after SIGTERM.
  const int64_t began = monotonic_ns();
  int64_t give_up_at = INT64_MAX;
  const auto impatient = [&] {
    pollfd readable{parent_.socket(), POLLIN, 0};
    internal::ForwardedSignal signal;
    if (poll(&readable, 1, 0) > 0 && receive_message(parent_.socket(), signal)) {
      give_up_at = std::min(give_up_at, began + (signal.number() == SIGINT ? kDeliveryAfterCtrlC
                                                                           : kDeliveryAfterSignal));
    }
    return monotonic_ns() >= give_up_at;
  };
  const bool done = uploader_->finish(impatient);
  outcome.set_uploaded(done && !uploader_->session_removed());
  if (uploader_->session_removed()) {
    parent_.say("the session was removed while it ran, so nothing is kept.");
  }
  if (done) {
    spool_.remove_files();
  } else if (!plan_.assigned()) {
    // An assigned run's spool stays where it is, for the daemon to deliver.
    *outcome.add_notes() = keep_undelivered(spool_, uploader_->failure());
  }
}

internal::Outcome Supervisor::run() {
  // A launch that the collector has given up on, or has seen before, must not run.
  std::string refusal = plan_.refusal();
  if (const auto unknown = find_unknown_field(plan_); unknown && refusal.empty())
    refusal = unknown_option_refusal(*unknown, spool_.header().host());
  if (plan_.assigned() && !uploader_->wait_until_accepted(kLaunchPatience)) {
    refusal = "The run was not started: " + uploader_->failure();
    if (uploader_->refused() || uploader_->session_removed()) {
      spool_.remove_files();
      throw Error(ErrorCode::kUnavailable, refusal);
    }
  }
  adopt_orphans();
  const int64_t began = monotonic_ns();
  const bool started = start_program(refusal);
  if (started) {
    step_aside();
    const auto rethrow = [](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    };
    asio::co_spawn(loop_, watch_signals(), rethrow);
    asio::co_spawn(loop_, watch_parent(), rethrow);
    asio::co_spawn(loop_, drain_until_over(), [&](const std::exception_ptr& error) {
      loop_.stop();
      rethrow(error);
    });
    loop_.run();
    starts_to_confirm_.clear();
    health_.stop();
    reap_children();
    recorder_.finish();
  }
  v1::SourceEnd end;
  end.set_time_ns(run_time_ns());
  end.set_not_started(!started || ((end_.exit_code == 126 || end_.exit_code == 127) &&
                                   monotonic_ns() - began < kFailedStartWithin));
  end_.stop_signal = ending_.stop_signal();
  end.set_cancelled(end_.was_stopped());
  collect_last_output();
  if (started) {
    end_.left_running = ending_.left_running();
    end_.ranks_skipped = recorder_.skipped_a_rank();
    escapes_.read_last_words();
    end_.process_missed = escapes_.found_any() || recorder_.missed_a_process();
    clock_steps_.look();
    end_.largest_clock_step = clock_steps_.largest_step();
    outbox_.ship();
    for (const v1::Note& note :
         diagnose_run({plan_.run(), program_, recorder_.by_process(), end_, inspector_})) {
      outbox_.add_note(note);
    }
  }
  internal::Outcome outcome;
  outcome.set_exit_code(end_.timed_out ? kExitTimeout : end_.exit_code.value_or(128 + SIGKILL));
  end.set_exit_code(outcome.exit_code());
  outbox_.ship_end(end);

  for (const v1::Note& note : outbox_.notes()) *outcome.add_notes() = note;
  deliver(outcome);
  return outcome;
}

}  // namespace

int run_foreground(int parent_socket) {
  fcntl(parent_socket, F_SETFD, FD_CLOEXEC);
  SignalQueue signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
  Parent parent(parent_socket);
  internal::Plan plan;
  if (!receive_message(parent_socket, plan)) return 1;
  if (plan.collector().has_link()) fcntl(plan.collector().link(), F_SETFD, FD_CLOEXEC);
  try {
    internal::Event last;
    if (plan.has_recovery()) {
      *last.mutable_outcome() = recover_spools(plan);
    } else {
      Supervisor supervisor(plan, parent, signals);
      *last.mutable_outcome() = supervisor.run();
      last.set_session(supervisor.session());
    }
    parent.tell([&](internal::Event& event) { event = last; });
    return 0;
  } catch (const std::exception& error) {
    const std::string cause = valid_utf8(explain(error));
    if (!plan.has_recovery()) leave_last_words(plan, cause);
    parent.say(cause);
    return 1;
  }
}

}  // namespace kernwire::agent
