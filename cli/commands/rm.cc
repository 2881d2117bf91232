#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/run/saved_env.h"
#include "common/os/error.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct RmOptions {
  std::vector<std::string> sessions;
  bool yes = false;
};

bool confirmed(const v1::Session& session) {
  const std::string answer =
      read_answer(printable("Remove " + session.state() + " session " + session.id() + " (" +
                            session.command().substr(0, 200) + ")? [y/N] "),
                  false);
  return answer.starts_with('y') || answer.starts_with('Y');
}

int remove_sessions(const Settings& settings, const RmOptions& options) {
  Client client(settings);
  // All are looked up first, since a removal changes what `last~1` means.
  std::map<std::string, v1::Session> sessions;
  for (const std::string& reference : options.sessions) {
    // An unset shell variable must not mean `last`.
    if (reference.empty()) throw UsageError("an empty argument names no session.");
    v1::Session session = client.get_session(reference);
    sessions[session.id()].Swap(&session);
  }
  int status = 0;
  for (const auto& [id, session] : sessions) {
    if (!options.yes && isatty(STDIN_FILENO) != 0 && !confirmed(session)) {
      status = 1;
      continue;
    }
    client.remove_session(id);
    forget_env(settings, id);
    say("removed session " + id +
        (session.state() == "running" ? ". Its program goes on, unrecorded." : "."));
  }
  return status;
}

}  // namespace

void add_rm(Command& root) {
  Command command = root.add("rm", "Remove sessions permanently", "kernwire rm 7f3k9q2m");
  auto& options = command.keep<RmOptions>();
  command.texts("SESSION", options.sessions, "", "The sessions");
  command.flag("--yes,-y", options.yes, "Do not ask for confirmation");
  command.on_run(
      [&options](const Settings& settings) { return remove_sessions(settings, options); });
}

}  // namespace kernwire::cli
