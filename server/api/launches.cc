#include <fmt/format.h>

#include <thread>

#include "common/error.h"
#include "common/ids.h"
#include "common/log.h"
#include "common/run_spec.h"
#include "server/api/collector.h"
#include "server/api/session_lookup.h"
#include "server/fleet/session_state.h"

namespace kernwire::server {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kLaunchPatience = 15 * kSecond;

}  // namespace

void Collector::attend(const Call& call, const v1::Agent& agent, const Emit<v1::Assignment>& emit) {
  check_label("the agent's name", agent.name());
  check_tags(agent.labels());
  if (agent.name().empty()) throw Error(ErrorCode::kInvalid, "an agent needs a --name.");
  Fleet::Seat seat(fleet_, {agent, call.caller.token_id});
  log_line("agent " + agent.name() + " connected");
  emit({});
  while (!call.abandoned()) {
    const auto assignment = seat.next(200ms);
    call.reauthorise();
    if (assignment) emit(*assignment);
  }
  log_line("agent " + agent.name() + " left");
}

std::vector<Fleet::Member> Collector::members_with_sessions() {
  std::vector<Fleet::Member> members = fleet_.members();
  for (Fleet::Member& member : members) member.agent.clear_sessions();
  for (const std::string& id : live_.sources()) {
    const auto source = store_.catalogue().find_source(id);
    if (!source || source->end) continue;
    for (Fleet::Member& member : members) {
      if (member.agent.name() == source->host) member.agent.add_sessions(source->session);
    }
  }
  return members;
}

v1::AgentList Collector::list_agents(const Call&, const v1::Empty&) {
  v1::AgentList list;
  for (Fleet::Member& member : members_with_sessions())
    *list.add_agents() = std::move(member.agent);
  return list;
}

v1::Session Collector::launch(const Call& call, const v1::LaunchRequest& request) {
  check_run(request.run());
  if (access_.is_local()) {
    throw Error(ErrorCode::kPrecondition,
                "--on needs a shared collector, and this is the local one, which has no agents. "
                "Run `kernwire login HOST:PORT` first.");
  }
  if (request.agents_size() != 1)
    throw Error(ErrorCode::kInvalid, "name exactly one agent with --on.");
  v1::Assignment assignment;
  assignment.set_session(new_session_id());
  assignment.set_source(new_source_id());
  *assignment.mutable_run() = request.run();
  SessionRecord session =
      new_session(assignment.session(), call.caller, request.run(), realtime_ns());
  session.launch = request;

  std::unique_lock choosing(choosing_agent_);
  const Fleet::Member member = choose_agent(members_with_sessions(), request.agents(0));
  const std::string& agent = member.agent.name();
  store_.catalogue().add_source(session,
                                {.id = assignment.source(),
                                 .session = session.id,
                                 .host = agent,
                                 .creator = Caller{"", "agent", member.token_id}.identity()});
  live_.expect(assignment.source());
  choosing.unlock();
  log_line(fmt::format("session {}: {} launches on {}: {}", session.id, session.owner, agent,
                       session.command));

  // The agent starts the program only once it has opened the source. So if we withdraw the launch
  // first, the program is sure not to run.
  const bool assigned = fleet_.assign(agent, assignment);
  const int64_t deadline = monotonic_ns() + kLaunchPatience;
  while (assigned && monotonic_ns() < deadline && !call.abandoned()) {
    const auto source = store_.catalogue().find_source(assignment.source());
    if (!source || source->header) break;
    std::this_thread::sleep_for(5ms);
  }
  if (store_.withdraw_launch(session.id)) {
    throw Error(ErrorCode::kTimeout, "agent " + agent +
                                         " did not take up the run, so nothing was started. Look "
                                         "at that agent's log.");
  }
  return describe_session(look_up_session(store_, call.caller, session.id), live_);
}

v1::LaunchRequest Collector::get_launch(const Call& call, const v1::SessionRequest& request) {
  const SessionRecord session = look_up_session(store_, call.caller, request.session());
  // Not even for an admin: it holds the owner's variables, and would run their command as another.
  if (session.owner != call.caller.user) {
    throw Error(ErrorCode::kDenied,
                fmt::format("session {} was launched by {}, and you can rerun only your own. Its "
                            "command was: {}",
                            session.id, session.owner, session.command));
  }
  if (!session.launch.has_run()) {
    throw Error(
        ErrorCode::kPrecondition,
        fmt::format("session {} was imported, and a file's command is never run. It was: {}",
                    session.id, session.command));
  }
  return session.launch;
}

v1::Session Collector::control(const Call& call, const v1::ControlRequest& request) {
  const SessionRecord session = look_up_session(store_, call.caller, request.session());
  require_owner(call.caller, session, "control it");
  const int64_t duration = request.control().duration_ns();
  if (request.control().action() == v1::RunControl::ACTION_UNSPECIFIED || duration < 0 ||
      duration > int64_t{1} << 60) {
    throw Error(ErrorCode::kInvalid,
                "the request needs an action, and a duration that is in range.");
  }
  bool any_running = false;
  for (const SourceRecord& source : session.sources) {
    if (source.end) continue;
    any_running = true;
    if (live_.send(source.id, request.control())) continue;
    const auto now = store_.catalogue().find_source(source.id);
    if (!now || now->end) continue;
    throw Error(ErrorCode::kPrecondition,
                fmt::format("the agent of session {} on {} is not connected. Try again when it is "
                            "back, or signal the program on that host.",
                            session.id, source.host));
  }
  if (!any_running) {
    throw Error(ErrorCode::kPrecondition,
                fmt::format("session {} has ended already. `kernwire rerun {}` runs it again.",
                            session.id, session.id));
  }
  return describe_session(session, live_);
}

}  // namespace kernwire::server
