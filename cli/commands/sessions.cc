#include "cli/collector/client.h"
#include "cli/commands/commands.h"
#include "cli/print/narrative.h"
#include "cli/print/session_table.h"
#include "common/launch/run_spec.h"
#include "common/terminal/terminal.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

struct SessionsOptions {
  std::string name, state, host, owner;
  Pairs tags;
  int64_t limit = 0;
  Format format = Format::kTable;
};

int list_sessions(const Settings& settings, const SessionsOptions& options) {
  v1::ListSessionsRequest request;
  request.set_name(valid_utf8(options.name));
  request.set_state(options.state);
  request.set_host(valid_utf8(options.host));
  request.set_owner(valid_utf8(options.owner));
  request.mutable_tags()->insert(options.tags.begin(), options.tags.end());
  check_tags(request.tags());
  request.set_limit(options.limit);
  Client client(settings);
  const v1::SessionList list = client.list_sessions(request);
  if (list.sessions().empty() && is_for_people(options.format)) {
    say(request.ByteSizeLong() > 0 ? "no session matches."
                                   : "there is no session yet. Make one: kernwire run -- ./app");
    return 0;
  }
  std::vector<std::string> shown = {"session",       "name",        "state",
                                    "started_at_ns", "duration_ns", "kernels"};
  if (!client.is_local()) shown.insert(shown.end(), {"stored_bytes", "owner", "hosts"});
  shown.insert(shown.end(), {"tags", "command"});
  print_listing(session_table({list.sessions().begin(), list.sessions().end()}), options.format,
                shown);
  return 0;
}

}  // namespace

void add_sessions(Command& root) {
  Command command = root.add("sessions", "List sessions, newest first",
                             "kernwire sessions --state failed --tag model=large");
  auto& options = command.keep<SessionsOptions>();
  command.text("--name", options.name, "NAME", "List only sessions with this name");
  command.choice("--state", options.state,
                 {"running", "finished", "failed", "cancelled", "interrupted"},
                 "List only sessions in this state");
  command.text("--host", options.host, "HOST", "List only sessions that ran on this host");
  command.text("--owner", options.owner, "USER", "List only this user's sessions");
  command.pairs("--tag", options.tags, "List only sessions with this tag");
  command.count("--limit", options.limit, "List at most this many sessions");
  command.format(options.format);
  command.on_run([&options](const Settings& settings) { return list_sessions(settings, options); });
}

}  // namespace kernwire::cli
