#include "cli/run/legacy_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <thread>

#include "cli/collector/temporary_collector.h"
#include "cli/export/legacy.h"
#include "cli/import/importer.h"
#include "cli/legacy/log_files.h"
#include "cli/run/remote_run.h"
#include "common/launch/foreground_agent.h"
#include "common/os/clock.h"
#include "common/os/message_pipe.h"
#include "common/os/spawn.h"
#include "common/os/unix_socket.h"
#include "common/records/record_log.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

// Each waits a minute for a collector that can't be reached.
constexpr int kAttemptsToFollow = 60;
constexpr size_t kLongestTag = 256;

// What an agent that never reached its collector has left, if that is the whole run.
fs::path whole_undelivered_run(const internal::Plan& plan) {
  fs::path path = undelivered_recording(plan.session(), plan.source(), plan.run().has_job());
  try {
    const auto first = RecordLogReader(path).next_batch();
    return first && first->sequence() == 1 ? path : fs::path();
  } catch (const Error&) {
    return {};
  }
}

// Writes the log of a plan's source, or of the launch with that id.
class LogExport {
 public:
  LogExport(const Settings& settings, internal::Plan plan, int64_t began_ns)
      : settings_(settings), plan_(std::move(plan)), began_ns_(began_ns) {}

  // Returns what it wrote, for the user. Empty if there was nothing to write.
  std::string write() {
    if (plan_.recording().empty()) {
      Client client(settings_, plan_.collector());
      return write_from(client, plan_.session());
    }
    // The recording must not end up in the user's store, and a job's tasks read many at once.
    const TemporaryCollector collector(settings_);
    Client client(collector.settings());
    return write_from(client, import_files(client, {.paths = {plan_.recording()}}).at(0));
  }

 private:
  std::string write_from(Client& client, const std::string& id) {
    const v1::LegacyLog& log = plan_.run().legacy_log();
    const v1::Session session = client.get_session(id);
    // A quick task may have ended before this one began.
    const bool has_other_tasks = plan_.run().job().tasks() > 1;
    LogFiles files(log.path(),
                   has_other_tasks ? std::min(began_ns_, session.started_at_ns()) : began_ns_, id);
    bool has_gpu_work = false;
    const auto begin_log = [&](std::optional<int64_t> pid) {
      has_gpu_work = true;
      files.begin_log(pid);
    };
    const auto writer = make_legacy_writer(
        {begin_log, [&files](std::string_view text) { files.write(text); }}, log.csv(),
        readers::LegacyConfig({log.options().begin(), log.options().end()}));
    v1::ExportRequest request;
    request.set_session(id);
    request.set_form(v1::ExportRequest::LAUNCHES);
    request.set_launch(plan_.source());
    client.export_session(request, [&](const v1::ExportPart& part) { writer->add(part); });

    // A log with no rows is only useful to replace an earlier run's log. In these cases it could
    // get in the way.
    const bool never_started = session.exit_code() >= kExitNotAsAsked && session.exit_code() < 128;
    if (!has_gpu_work &&
        (never_started || plan_.run().has_job() || LogFiles::holds_pid(log.path())))
      return {};
    const std::string contents = writer->finish();
    const std::vector<fs::path>& paths = files.finish();
    const int64_t removed = files.remove_surplus(settings_);
    return fmt::format(
        "{}{}: {}{}", paths.front().native(),
        paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "", contents,
        removed > 0 ? ". Removed " + counted(removed, "log") + " of an earlier run." : "");
  }

  const Settings& settings_;
  const internal::Plan plan_;
  const int64_t began_ns_;
};

internal::Plan plan_of(const Settings& settings, const v1::RunSpec& run, const RunResult& result) {
  internal::Plan plan;
  plan.set_session(result.session);
  plan.set_source(result.launch.empty() ? result.source : result.launch);
  *plan.mutable_run()->mutable_legacy_log() = run.legacy_log();
  if (run.has_job()) *plan.mutable_run()->mutable_job() = run.job();
  plan.set_recording(result.recording);
  if (result.recording.empty()) *plan.mutable_collector() = settings.collector();
  return plan;
}

std::string as_sentence(const std::string& text) {
  return text.ends_with('.') ? text : text + '.';
}

// False if its agent has been gone for a minute.
bool wait_for_end(Client& client, const internal::Plan& plan) {
  for (int attempt = 1;; ++attempt, std::this_thread::sleep_for(std::chrono::seconds(1))) {
    try {
      follow_output(client, plan.session(), [](const v1::Output&) {}, plan.source());
      return true;
    } catch (const Error&) {
      if (!whole_undelivered_run(plan).empty()) return true;
    }
    try {
      client.get_session(plan.session());
      return false;
    } catch (const Error&) {
      if (attempt == kAttemptsToFollow) throw;
    }
  }
}

// With no terminal, the session is the only place where the user may see it.
void tag_with_failure(Client& client, const std::string& session, const std::string& failure) {
  v1::TagRequest request;
  request.set_session(session);
  (*request.mutable_tags())["legacy_log_error"] = valid_utf8(failure.substr(0, kLongestTag));
  client.tag_session(request);
}

void write_when_ended(const Settings& settings, internal::Plan plan, int64_t began_ns) {
  if (!plan.recording().empty()) {
    // Its writer holds the lock to the end.
    TEMP_FAILURE_RETRY(flock(open_file(plan.recording(), O_RDONLY).get(), LOCK_SH));
    LogExport(settings, plan, began_ns).write();
    return;
  }
  Client client(settings, plan.collector());
  try {
    const bool has_ended = wait_for_end(client, plan);
    plan.set_recording(whole_undelivered_run(plan));
    LogExport(settings, plan, began_ns).write();
    if (!has_ended)
      tag_with_failure(client, plan.session(), "It ends where the run's agent was lost.");
  } catch (const Error& error) {
    tag_with_failure(client, plan.session(), error.what());
  }
}

}  // namespace

RunLog::RunLog(const Settings& settings, const v1::RunSpec& run, const LaunchOptions& options)
    : settings_(settings), run_(run), options_(options), began_ns_(realtime_ns()) {
  const std::string& pattern = run.legacy_log().path();
  try {
    LogFiles::check(pattern);
    if (options.detach && (pattern.starts_with("/dev/std") || pattern.starts_with("/dev/fd/")))
      throw Error(ErrorCode::kInvalid, "a detached run has no " + pattern);
  } catch (const Error& error) {
    const std::string message = "the legacy log can't be written: " + as_sentence(error.what()) +
                                " Set CUDA_PROFILE_LOG to another path.";
    if (options.strict) throw UsageError(message);
    say(message);
  }
}

void RunLog::leave_stand_in(const RunResult& started) {
  const std::string& pattern = run_.legacy_log().path();
  try {
    if (options_.detach && !run_.has_job()) LogFiles::remove_earlier(pattern);
    auto [ours, theirs] = make_socket_pair();
    const UniqueFd null = open_file("/dev/null", O_RDWR);
    spawn({.argv = {installed_file("bin/kernwire"), kStandInFlag},
           .environment = settings_.environment(),
           .stdio = {theirs.get(), null.get(), null.get()},
           .close_other_fds = true,
           .new_session = true});
    theirs.reset();
    send_message(ours.get(), plan_of(settings_, run_, started));
    stand_in_ = std::move(ours);
    if (options_.detach && !options_.quiet)
      say("when the run ends, its legacy log will be written on this host: " + pattern);
  } catch (const std::exception& error) {
    if (options_.detach) say("there will be no legacy log: " + as_sentence(error.what()));
  }
}

bool RunLog::write(const RunResult& result) {
  // Any second message makes the stand-in exit.
  if (stand_in_) send_message(stand_in_.get(), internal::Plan());
  try {
    internal::Plan plan = plan_of(settings_, run_, result);
    if (!result.stored && plan.recording().empty()) {
      plan.set_recording(whole_undelivered_run(plan));
      if (plan.recording().empty())
        throw Error(ErrorCode::kUnavailable, "the run's records have not all been stored");
    }
    const std::string written = LogExport(settings_, plan, began_ns_).write();
    if (options_.quiet) return true;
    say(written.empty() ? "there was no GPU work, so there is no legacy log." : "wrote " + written);
    return true;
  } catch (const std::exception& error) {
    say(fmt::format(
        "the legacy log was not written: {} To make it later: kernwire export {} --to {} -o FILE, "
        "with --legacy-config for the same columns.",
        as_sentence(error.what()),
        result.recording.empty() ? result.session : shell_quote(result.recording.native()),
        run_.legacy_log().csv() ? "legacy-csv" : "legacy"));
    return false;
  }
}

int stand_in_for_run(const Settings& settings) {
  const int64_t began_ns = realtime_ns();
  block_write_signals();
  internal::Plan plan;
  internal::Plan dismissal;
  if (!receive_message(STDIN_FILENO, plan) || receive_message(STDIN_FILENO, dismissal)) return 0;
  try {
    write_when_ended(settings, plan, began_ns);
    return 0;
  } catch (const std::exception&) {
    return 1;
  }
}

}  // namespace kernwire::cli
