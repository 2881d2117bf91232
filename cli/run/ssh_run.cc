#include "cli/run/ssh_run.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "cli/run/job.h"
#include "cli/run/recording_file.h"
#include "cli/run/remote_run.h"
#include "cli/ssh/carrier.h"
#include "cli/ssh/remote_agent.h"
#include "common/os/ids.h"
#include "common/os/message_pipe.h"
#include "common/os/unix_socket.h"
#include "common/schema/notes.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

// Returns the far side's spool. It learns nothing of our collector.
std::string send_plan(RemoteShell& shell, const internal::Plan& ours) {
  internal::Plan theirs;
  theirs.set_session(ours.session());
  theirs.set_source(ours.source());
  *theirs.mutable_run() = ours.run();
  send_message(shell.socket(), theirs);
  shell.wait();
  internal::LinkOpening opening;
  if (!receive_message(shell.socket(), opening)) opening.set_failure("the connection was lost.");
  if (!opening.failure().empty())
    throw Error(ErrorCode::kUnavailable,
                "nothing was started on " + ours.run().ssh() + ": " + opening.failure());
  return opening.spool();
}

// Returns the session's id.
std::string leave_a_carrier(const Settings& settings, const internal::Plan& plan,
                            RemoteShell& shell) {
  auto [ours, theirs] = make_socket_pair();
  const UniqueFd null = open_file("/dev/null", O_RDWR);
  spawn({.argv = {installed_file("bin/kernwire"), kCarryFlag},
         .environment = settings.environment(),
         .stdio = {theirs.get(), shell.socket(), null.get()},
         .close_other_fds = true,
         .new_session = true});
  theirs.reset();
  internal::Event opened;
  if (!send_message(ours.get(), plan) || !receive_message(ours.get(), opened))
    throw Error(ErrorCode::kUnavailable,
                "nothing was started on " + plan.run().ssh() + ": the connection was lost.");
  shell.let_go();
  return opened.session();
}

v1::Note undelivered_note(const Carrier::Result& carried, const std::string& host,
                          const std::string& spool) {
  const std::string command = "kernwire import " + shell_quote(host + ":" + spool);
  return notes::kUploadIncomplete.make(
      carried.end
          ? fmt::format("Not all records arrived: {} The rest is on {}. To add it: {}",
                        carried.failure, host, command)
          : fmt::format("The link to {} dropped. The program runs on there, and its records "
                        "are kept. To add them, now or once it has ended: {}",
                        host, command));
}

}  // namespace

RunResult run_through_ssh(const Settings& settings, const v1::RunSpec& run,
                          const LaunchOptions& options) {
  internal::Plan plan;
  plan.set_session(run.has_job() ? session_id_of(run.job()) : new_session_id());
  plan.set_source(new_source_id());
  *plan.mutable_run() = run;
  RunResult result{.source = plan.source(), .detached = options.detach};
  if (options.output.empty()) {
    *plan.mutable_collector() = settings.collector();
  } else {
    result.recording = clear_recording_path(options.output, plan.session(), plan.source());
    plan.set_recording(fs::absolute(result.recording));
  }

  SignalQueue signals({SIGINT, SIGTERM});
  const auto shell =
      start_remote_agent(run.ssh(), settings.environment(), {&signals, options.detach});
  const std::string spool = send_plan(*shell, plan);
  if (options.detach) {
    result.session = leave_a_carrier(settings, plan, *shell);
    announce_start(options, result);
    say("if the link drops, the rest of its records can be fetched: kernwire import " +
        shell_quote(run.ssh() + ":" + spool));
    return result;
  }

  bool started = false;
  Carrier carrier(settings, plan, shell->socket(),
                  {.on_opened =
                       [&](const std::string& session) {
                         started = true;
                         result.session = session;
                         announce_start(options, result);
                       },
                   .on_output =
                       [&run](const v1::Output& output) {
                         if (!run.self_test()) print_output(output);
                       }});
  Carrier::Result carried;
  {
    const std::jthread canceller = cancel_on_signal(signals, [&carrier] { carrier.cancel_run(); });
    carried = carrier.run();
  }
  signals.release();
  if (!started)
    throw Error(ErrorCode::kUnavailable,
                "nothing was started on " + run.ssh() + ": its agent ended early.");
  result.session = carried.session;
  result.stored = carried.delivered && result.recording.empty();
  result.exit_code =
      carried.end && carried.end->has_exit_code() ? carried.end->exit_code() : kExitNotAsAsked;
  result.notes = carried.notes;
  if (carried.removed && carried.end) {
    say("the session was removed while it ran, so nothing is kept.");
  } else if (!carried.delivered) {
    result.notes.push_back(undelivered_note(carried, run.ssh(), spool));
  }
  return result;
}

int carry_detached_run(const Settings& settings) {
  block_write_signals();
  internal::Plan plan;
  if (!receive_message(STDIN_FILENO, plan)) return 1;
  const auto tell_parent = [](const std::string& session) {
    internal::Event opened;
    opened.set_session(session);
    send_message(STDIN_FILENO, opened);
  };
  return Carrier(settings, plan, STDOUT_FILENO, {tell_parent, [](const v1::Output&) {}})
                 .run()
                 .delivered
             ? 0
             : 1;
}

}  // namespace kernwire::cli
