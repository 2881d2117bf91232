#include "cli/run/remote_run.h"

#include <thread>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/terminal/terminal.h"

namespace kernwire::cli {
namespace {

constexpr int64_t kReconnectPatience = 60 * kSecond;
constexpr auto kReconnectPeriod = std::chrono::milliseconds(250);

// If the answer is lost, asking again with the same id starts nothing twice.
std::string launch_once(Client& client, const v1::LaunchRequest& request) {
  client.who_am_i();  // so that a collector that is down is reported at once
  for (const int64_t began = monotonic_ns();; std::this_thread::sleep_for(kReconnectPeriod)) {
    try {
      return client.launch(request).id();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable) throw;
      if (monotonic_ns() - began > kReconnectPatience) {
        throw Error(error.code(),
                    error.what() + std::string(" The program may have started: look in `kernwire "
                                               "sessions` before you try again."));
      }
      client.disconnect();
    }
  }
}

}  // namespace

void print_output(const v1::Output& output) {
  try {
    write_all(output.is_stderr() ? STDERR_FILENO : STDOUT_FILENO, output.data(), "the output");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `logs` still has it
  }
}

std::jthread cancel_on_signal(SignalQueue& signals, std::function<void()> cancel) {
  return std::jthread([&signals, cancel = std::move(cancel)](const std::stop_token& stop) {
    for (bool cancelled = false; !stop.stop_requested();) {
      const auto signal = signals.next(20);
      if (!signal) continue;
      if (std::exchange(cancelled, true)) _exit(128 + signal->number);
      say("cancelling the run. Ctrl-C again stops waiting for it.");
      try {
        cancel();
      } catch (const Error& error) {
        say(error.what());
      }
    }
  });
}

v1::Session follow_output(Client& client, const std::string& session,
                          const std::function<void(const v1::Output&)>& consume,
                          const std::string& launch) {
  v1::LogsRequest request;
  request.set_launch(launch);
  request.set_session(session);
  request.set_follow(true);
  for (int64_t lost_at = 0;; std::this_thread::sleep_for(kReconnectPeriod)) {
    const int64_t began = monotonic_ns();
    std::string trouble = "the agent of session " + session + " is not connected.";
    try {
      v1::Session last;
      client.read_logs(request, [&](const v1::LogsReply& reply) {
        for (const v1::Output& output : reply.output()) consume(output);
        if (reply.has_session()) last = reply.session();
        if (reply.source().empty()) return;
        (*request.mutable_after())[reply.source()] = reply.sequence();
        lost_at = 0;
      });
      if (last.has_duration_ns()) return last;
      if (!last.trouble().empty()) trouble = "the run's records are delayed: " + last.trouble();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kTimeout) throw;
      trouble = error.what();
      client.disconnect();
    }
    // No connection attempt takes this long, so we were connected in between, and this is a new
    // outage.
    if (lost_at == 0 || monotonic_ns() - began > kReconnectPatience / 2) {
      lost_at = monotonic_ns();
      say(trouble + " The run is not cancelled; waiting for a minute.");
    } else if (monotonic_ns() - lost_at > kReconnectPatience) {
      throw Error(
          ErrorCode::kUnavailable,
          trouble + " The run may be going on. Later, try: kernwire logs --follow " + session);
    }
  }
}

RunResult run_remotely(const Settings& settings, const v1::LaunchRequest& request,
                       const LaunchOptions& options) {
  // From before the launch, so that an early Ctrl-C can't leave a run behind.
  SignalQueue signals({SIGINT, SIGTERM});
  Client client(settings);
  v1::LaunchRequest once = request;
  once.set_id(new_source_id());
  RunResult result{
      .session = launch_once(client, once), .launch = once.id(), .detached = options.detach};
  announce_start(options, result);
  if (options.detach) return result;
  {
    const std::jthread canceller = cancel_on_signal(signals, [&] {
      Client(settings).control(result.session, v1::RunControl::CANCEL, 0, once.id());
    });
    const v1::Session session = follow_output(
        client, result.session,
        [&](const v1::Output& output) {
          if (!request.run().self_test()) print_output(output);
        },
        once.id());
    result.exit_code = session.has_exit_code() ? session.exit_code() : kExitNotAsAsked;
  }
  signals.release();
  result.stored = true;
  return result;
}

}  // namespace kernwire::cli
