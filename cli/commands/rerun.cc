#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/legacy/variables.h"
#include "cli/run/launch.h"
#include "cli/run/saved_env.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct RerunOptions {
  std::string session;
  std::vector<std::string> variables;
  LaunchOptions launch;
};

int rerun(const Settings& settings, const RerunOptions& options) {
  v1::LaunchRequest request;
  {
    Client client(settings);
    const v1::Session session = client.get_session(options.session);
    request = client.get_launch(session.id());
    const std::string host = session.hosts().empty() ? "" : session.hosts(0);
    if (request.run().job().tasks() > 1 && request.agents().empty()) {
      throw Error(ErrorCode::kPrecondition,
                  "session " + session.id() +
                      " is a job of several tasks. Start it again with its launcher.");
    }
    // Otherwise the new run would join the session that it repeats.
    request.mutable_run()->clear_job();
    if (request.agents().empty() && request.run().ssh().empty() && !client.is_local() &&
        host != host_name()) {
      throw Error(ErrorCode::kPrecondition,
                  "session " + session.id() + " was started by hand on " + host +
                      ". Rerun it there, or run it here: kernwire run -- " + session.command());
    }
    restore_env(settings, session.id(), options.variables, request);
  }
  if (asks_for_legacy_log(settings.environment())) {
    say("rerun repeats the session's own legacy log, if it had one, and does not read "
        "CUDA_PROFILE. To write another, use `kernwire run`.");
  }
  if (!options.launch.quiet) say("running again: " + shell_join(request.run().argv()));
  return launch(settings, request, options.launch);
}

}  // namespace

void add_rerun(Command& root) {
  Command command = root.add("rerun", "Run one of your own sessions again, as a new session",
                             "kernwire rerun baseline");
  auto& options = command.keep<RerunOptions>();
  command.session(options.session);
  command.texts(
      "--env", options.variables, "KEY[=VALUE]",
      "Add or change an environment variable; KEY alone takes its value from your environment");
  options.launch.add_to(command);
  command.on_run([&options](const Settings& settings) { return rerun(settings, options); });
}

}  // namespace kernwire::cli
