#include "cli/run/launch.h"

#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "cli/arguments/session_reference.h"
#include "cli/collector/client.h"
#include "cli/print/diff_text.h"
#include "cli/print/kernel_limits.h"
#include "cli/print/narrative.h"
#include "cli/run/legacy_log.h"
#include "cli/run/local_run.h"
#include "cli/run/recording_file.h"
#include "cli/run/remote_run.h"
#include "cli/run/saved_env.h"
#include "cli/run/ssh_run.h"
#include "common/launch/run_spec.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/resource_limits.h"
#include "common/os/signals.h"
#include "common/schema/notes.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::cli {
namespace {

constexpr int64_t kSummaryRows = 8;
constexpr int64_t kPatienceForLateTasks = 3 * kSecond;

std::vector<v1::Note> notes_in(const Table& table) {
  std::vector<v1::Note> notes;
  for (const Row& row : table.rows) {
    v1::Note& note = notes.emplace_back();
    if (const auto process = table.integer(row, "process")) note.set_process(*process);
    note.set_severity(table.text(row, "severity"));
    note.set_code(table.text(row, "code"));
    note.set_message(table.text(row, "message"));
  }
  return notes;
}

// True for exactly one of a job's tasks: the last to end, which finds that nothing is still
// running.
bool ends_its_job(Client& client, const RunResult& result, const v1::Job& job) {
  for (const int64_t deadline = monotonic_ns() + kPatienceForLateTasks;;
       std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
    const v1::Session session = client.get_session(result.session);
    if (session.state() == "running" || session.last_source() != result.source) return false;
    if (session.sources() >= job.tasks() || monotonic_ns() > deadline) return true;
  }
}

// What --compare names.
struct Base {
  Base(const Settings& settings, const std::string& argument)
      : sessions(settings, {argument}, {.says_notes = true, .expects_more = true}),
        id(sessions.client().get_session(sessions.references().front()).id()) {
    sessions.disconnect();
  }

  OpenSessions sessions;
  std::string id;
};

class Summary {
 public:
  Summary(const Settings& settings, RunResult result, const v1::RunSpec& run,
          const LaunchOptions& options, Base* base)
      : result_(std::move(result)),
        options_(options),
        quiet_(options.quiet || (result_.shares_folder && run.job().task() != 0)),
        has_log_(run.has_legacy_log()),
        colour_(wants_colour(STDERR_FILENO, settings.environment())),
        out_(Format::kTable, colour_, print_raw_message) {
    if (!result_.recording.empty()) kernels_ = count_kernels(result_.recording);
    if (!result_.stored) return;
    try {
      Client client(settings);
      const bool leaves_it_to_another =
          run.has_job() && !result_.source.empty() && !ends_its_job(client, result_, run.job());
      kernels_ = client.get_session(result_.session).kernels();
      quiet_ = quiet_ || leaves_it_to_another;
      if (leaves_it_to_another) return;
      fetch(client);
      if (base != nullptr) fetch_comparison(*base);
    } catch (const std::exception& error) {
      say("session " + result_.session + " is stored, but has no summary: " + explain(error));
    }
  }

  // Returns the exit status.
  int print() {
    const auto& notes = result_.notes;
    if (const auto note = std::ranges::find_if(notes, notes::says_not_started);
        note != notes.end()) {
      out_.note(*note);
      if (kernels_ > 0) out_.line("Next: kernwire report " + result_.session);
      return result_.exit_code;
    }
    // Another task may have the ranks that were asked for.
    const bool was_skipped = tables_.empty() && notes::kRanksSkipped.is_among(notes);
    const bool fails = options_.strict && ((kernels_ == 0 && !was_skipped) ||
                                           std::ranges::any_of(notes, notes::makes_incomplete));
    const bool tells_of_file = !result_.recording.empty() && !quiet_;
    const std::string file = shell_quote(
        (result_.shares_folder ? result_.recording.parent_path() : result_.recording).native());
    if (tells_of_file) {
      say(result_.shares_folder ? "each task of this job writes a recording in " + file
                                : "recorded " + counted(kernels_, "kernel") + " in " + file);
    }
    if (!tables_.empty()) print_tables();
    for (const v1::Note& note : notes) {
      if (!quiet_ || fails || must_be_seen(note)) out_.note(note);
    }
    if (!tables_.empty()) out_.line("Next: kernwire report " + result_.session);
    if (tells_of_file) out_.line("Next: kernwire report " + file);
    if (!fails) return result_.exit_code;
    const bool launches_failed = notes::kLaunchesFailed.is_among(notes);
    say(std::string("--strict: ") +
        (kernels_ == 0     ? "the session has no kernel"
         : launches_failed ? "some launches failed"
                           : "the session is not complete") +
        ". The program's own status was " + std::to_string(result_.exit_code) + ".");
    return kExitNotAsAsked;
  }

 private:
  // Without these, the user would not know where their records are, or why a log lacks rows.
  bool must_be_seen(const v1::Note& note) const {
    return notes::kUploadIncomplete.matches(note) || (has_log_ && notes::explains_legacy_log(note));
  }

  void fetch(Client& client) {
    std::vector<std::string> sections = {"notes"};
    if (!quiet_) {
      sections.insert(sections.end(), {"overview", kernels_ > 0 ? "kernels" : "range_totals"});
      if (kernels_ > 0) sections.emplace_back("busy");
    }
    tables_ = client.report(result_.session, sections, kSummaryRows);
    result_.notes = notes_in(tables_.at(0));
    tables_.erase(tables_.begin());
    if (!quiet_ && tables_.at(0).text(tables_.at(0).rows.at(0), "has_counters") == "true") {
      counters_ = client.report(result_.session, {"counters"}, kSummaryRows).at(0);
    }
  }

  void fetch_comparison(Base& base) {
    v1::DiffRequest request;
    request.set_base(base.id);
    try {
      request.set_candidate(base.sessions.add(result_.session));
      comparison_ = base.sessions.client().diff(request);
    } catch (const Error& error) {
      say("cannot compare the run with session " + base.id + ": " + error.what());
    }
  }

  void print_tables() {
    say(describe_overview(tables_.at(0)));
    if (!comparison_.empty()) {
      return print_diff(comparison_, Format::kTable, colour_, kChangesShown, print_raw_message);
    }
    if (!counters_.rows.empty()) return print_counters_at_a_glance(out_, counters_);
    if (kernels_ > 0) out_.section(tables_.at(2));
    if (tables_.at(1).rows.empty()) return;
    out_.table(tables_.at(1),
               {"share", "total_ns", "count", "median_ns", kernels_ > 0 ? "label" : "name"});
  }

  RunResult result_;
  const LaunchOptions& options_;
  bool quiet_;
  bool has_log_;
  bool colour_;
  Narrative out_;
  int64_t kernels_ = 0;
  std::vector<Table> tables_, comparison_;
  Table counters_;
};

// Looked up before the run, since the run would itself become `last`, and so that a mistyped name
// does not waste a run.
std::unique_ptr<Base> find_base(const Settings& settings, const LaunchOptions& options) {
  if (options.compare.empty()) return nullptr;
  if (options.detach || options.quiet || !options.output.empty()) {
    throw UsageError(
        "--compare replaces the summary, and there is none with --detach, --quiet or -o. Leave it "
        "out, and use `kernwire diff` afterwards.");
  }
  try {
    // gRPC's threads may outlive this, and must never take a signal that is meant for the program.
    SignalQueue blocked({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2});
    const std::shared_ptr<void> release(nullptr, [&blocked](void*) { blocked.release(); });
    return std::make_unique<Base>(settings, options.compare);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnavailable && error.code() != ErrorCode::kUnauthenticated &&
        error.code() != ErrorCode::kExhausted)
      throw;
    say(std::string("the run will not be compared: ") + error.what());
    return nullptr;
  }
}

// Call it before the program starts, so that no reader takes an earlier run's id for this run's.
void clear_id_file(const fs::path& path) {
  if (path.empty()) return;
  const fs::file_status status = fs::symlink_status(path);
  if (fs::is_directory(path)) throw UsageError(path.string() + " is a folder. Name a file in it.");
  if (fs::exists(status) && !fs::is_regular_file(status)) return;
  if (access(fs::absolute(path).parent_path().c_str(), W_OK) != 0) {
    throw_errno("cannot write " + path.string());
  }
  remove_quietly(path);
}

void write_id_file(const fs::path& path, const std::string& session) {
  if (path.empty()) return;
  try {
    // What is still there is a link, a pipe or a device, which a rename would replace.
    if (!fs::exists(path)) return write_file_atomically(path, session + "\n", 0666);
    write_all(open_file(path, O_WRONLY | O_TRUNC).get(), session + "\n", path.native());
  } catch (const std::exception& error) {
    say(error.what());
  }
}

}  // namespace

void LaunchOptions::add_to(Command& command) {
  command.flag("--detach", detach,
               "Print the session's id and return, while the program keeps running");
  command.text("--id-file", id_file, "FILE", "Write the session's id to this file");
  command.text(
      "--output,-o", output, "FILE",
      "Write a recording to this file, or into the folder DIR/, instead of using a collector");
  command.text("--compare", compare, "SESSION",
               "Compare the run with this session, and print that instead of the summary");
  command.flag("--strict", strict,
               "Exit with 125 if no kernel was recorded, a launch failed, or data was lost");
  command.flag("--quiet,-q", quiet, "Print no summary");
  command.fail_with(kExitNotAsAsked);
}

void announce_start(const LaunchOptions& options, const RunResult& result) {
  if (options.on_started) options.on_started(result);
  write_id_file(options.id_file, result.session);
}

RunResult run_where_asked(const Settings& settings, const v1::LaunchRequest& request,
                          const LaunchOptions& options) {
  if (!request.agents().empty()) return run_remotely(settings, request, options);
  return request.run().ssh().empty() ? run_locally(settings, request.run(), options)
                                     : run_through_ssh(settings, request.run(), options);
}

int launch(const Settings& settings, const v1::LaunchRequest& request,
           const LaunchOptions& options) {
  check_run(request.run());
  if (options.detach && options.strict) {
    throw UsageError(
        "--strict judges a finished run, and --detach does not wait. Give one of them.");
  }
  if (!options.output.empty() && !request.agents().empty()) {
    throw UsageError(
        "-o writes a file here, and --on runs elsewhere. Leave out -o, and afterwards use "
        "`kernwire export --to kernwire`.");
  }
  if (!request.run().ssh().empty() && !request.agents().empty())
    throw UsageError("--on and --ssh both say where to run. Give one of them.");
  const std::unique_ptr<Base> base = find_base(settings, options);
  clear_id_file(options.id_file);
  block_write_signals();
  LaunchOptions watched = options;
  std::optional<RunLog> log;
  if (request.run().has_legacy_log()) log.emplace(settings, request.run(), options);
  watched.on_started = [&](const RunResult& started) {
    save_env(settings, request, started);
    if (log) log->leave_stand_in(started);
  };
  RunResult result = run_where_asked(settings, request, watched);
  if (result.detached) {
    print_data(result.session + "\n");
    return 0;
  }
  const bool lacks_log = log && !log->write(result);
  const int status =
      Summary(settings, std::move(result), request.run(), options, base.get()).print();
  if (!lacks_log || !options.strict) return status;
  say("--strict: the legacy log was not written.");
  return kExitNotAsAsked;
}

}  // namespace kernwire::cli
