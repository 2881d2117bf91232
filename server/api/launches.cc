#include <fmt/format.h>

#include "common/crypto/sealed_env.h"
#include "common/launch/run_spec.h"
#include "common/launch/withheld_env.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/os/log.h"
#include "common/text/text.h"
#include "server/api/collector.h"
#include "server/api/launch_env.h"
#include "server/api/session_lookup.h"
#include "server/fleet/placement.h"
#include "server/fleet/session_state.h"

namespace kernwire::server {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kLaunchPatience = 15 * kSecond;
constexpr int64_t kPatienceForEachAgent = 100 * kMillisecond;
constexpr int64_t kClaimPeriod = kSecond;
constexpr int64_t kClaimPeriodInPool = 10 * kSecond;
constexpr size_t kMostNamed = 8;

std::string some_of(std::vector<std::string> names) {
  const size_t more = names.size() - std::min(names.size(), kMostNamed);
  names.resize(names.size() - more);
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

void check_launch(const v1::LaunchRequest& request) {
  check_run(request.run());
  check_env(request.run());
  if (request.agents().empty() || request.count() < -1)
    throw Error(ErrorCode::kInvalid,
                "name an agent or a label with --on, and a --count of 1 or more.");
  if (!request.id().empty() && !is_source_id(request.id()))
    throw Error(ErrorCode::kInvalid, "a launch's id is 32 hexadecimal digits, in lower case.");
}

// The variables' values may be secrets, and are their owner's alone.
std::string describe_launch(const v1::LaunchRequest& request,
                            const std::vector<std::string>& agents) {
  constexpr size_t kMostBytes = 64 << 10;
  std::vector<std::string> variables;
  for (const std::string& entry : request.run().env())
    variables.push_back(entry.substr(0, entry.find('=')));
  std::string text = fmt::format("on {}", fmt::join(agents, ", "));
  if (!request.run().cwd().empty()) text += ", in " + shell_quote(request.run().cwd());
  if (!request.run().cupti().empty()) text += ", with CUPTI " + shell_quote(request.run().cupti());
  if (!variables.empty()) text += ", setting " + shell_join(variables);
  const std::string command =
      request.run().self_test() ? "(the self-test)" : shell_join(request.run().argv());
  return text.substr(0, kMostBytes) + ": " + command.substr(0, kMostBytes);
}

}  // namespace

void Collector::attend(const Call& call, const v1::Agent& agent, const Emit<v1::Assignment>& emit) {
  check_label("the agent's name", agent.name());
  check_tags(agent.labels());
  if (agent.name().empty()) throw Error(ErrorCode::kInvalid, "an agent needs a --name.");
  access_.claim_agent_name(call.caller, agent.name());
  Fleet::Seat seat(fleet_, {agent, call.caller.token_id});
  log_line("agent " + agent.name() + " connected");
  emit({});
  const int64_t claim_period = store_.has_peers() ? kClaimPeriodInPool : kClaimPeriod;
  for (int64_t claimed_at = monotonic_ns(); !call.abandoned();) {
    const auto assignment = seat.next(200ms);
    call.reauthorise();
    // A new token may have taken the name over.
    if (assignment || monotonic_ns() - claimed_at > claim_period) {
      access_.claim_agent_name(call.caller, agent.name());
      claimed_at = monotonic_ns();
    }
    if (assignment) emit(*assignment);
  }
  log_line("agent " + agent.name() + " left");
}

v1::Empty Collector::report_gpus(const Call& call, const v1::Agent& agent) {
  fleet_.set_health({agent, call.caller.token_id});
  return {};
}

std::vector<Fleet::Member> Collector::members_with_sessions(const std::string& viewer) {
  std::multimap<std::string, std::string> sessions_by_host;
  for (const std::string& id : live_.sources()) {
    const auto source = store_.catalogue().find_source(id);
    if (!source || source->end) continue;
    const bool hidden =
        !viewer.empty() &&
        store_.catalogue().session_ids({.id_prefix = source->session, .viewer = viewer}).empty();
    sessions_by_host.emplace(source->host, hidden ? "private" : source->session);
  }
  std::vector<Fleet::Member> members = fleet_.members();
  for (Fleet::Member& member : members) {
    member.agent.clear_sessions();
    for (auto [at, end] = sessions_by_host.equal_range(member.agent.name()); at != end; ++at) {
      if (std::ranges::count(member.agent.sessions(), at->second) == 0)
        member.agent.add_sessions(at->second);
    }
  }
  return members;
}

v1::AgentList Collector::list_agents(const Call& call, const v1::Empty&) {
  v1::AgentList list;
  for (Fleet::Member& member : members_with_sessions(call.caller.viewer()))
    *list.add_agents() = std::move(member.agent);
  return list;
}

// A launch's id is also its first source's, so the catalogue remembers it for good.
v1::Session Collector::earlier_launch(const Call& call, const std::string& id) {
  const auto source =
      gates_.pass(id, call.abandoned) ? store_.catalogue().find_source(id) : std::nullopt;
  if (!source) {
    throw Error(ErrorCode::kPrecondition,
                "this launch was called off, or its session has been removed, and it is not tried "
                "again. To run the program, repeat the command.");
  }
  const auto session = store_.session(source->session);
  if (!session || session->owner != call.caller.user || source->launch != id)
    throw Error(ErrorCode::kExists, "that id is taken. Give each launch a random one.");
  return describe_session(*session, live_);
}

struct Collector::NewLaunch {
  std::string session;
  std::vector<Fleet::Member> chosen;
  std::vector<std::string> sources;
};

// Empty if there has been a launch of that id.
std::optional<Collector::NewLaunch> Collector::add_launch(const Call& call,
                                                          const v1::LaunchRequest& request,
                                                          const std::string& id) {
  std::optional<NewLaunch> made;
  fleet_.choosing([&] {
    made.reset();  // after a deadlock, this is run again
    if (store_.catalogue().find_source(id) || store_.catalogue().was_removed(id)) return;
    retention_.require_room(call.caller.user);
    made.emplace().chosen =
        choose_agents(members_with_sessions(""), request, call.caller.user, call.caller.is_admin());
    std::vector<SourceRecord> sources;
    for (const Fleet::Member& member : made->chosen) {
      require_sealing_key(member.agent);
      sources.push_back({.id = sources.empty() ? id : new_source_id(),
                         .host = member.agent.name(),
                         .creator = Caller{"", "agent", member.token_id}.identity(),
                         .launch = id});
      made->sources.push_back(sources.back().id);
    }
    SessionRecord session = new_session(new_session_id(), call.caller, request.run(),
                                        realtime_ns() + store_.clock_lead().correction);
    session.launch = request;
    prepare_to_store(session.launch, id);
    made->session = store_.add_launch(session, sources);
    live_.expect(made->sources);
  });
  return made;
}

v1::Session Collector::launch(const Call& call, const v1::LaunchRequest& request) {
  check_launch(request);
  if (access_.is_local()) {
    throw Error(ErrorCode::kPrecondition,
                "--on needs a shared collector, and this is the local one, which has no agents. "
                "Run `kernwire login HOST:PORT` first.");
  }
  const std::string id = request.id().empty() ? new_source_id() : request.id();
  std::optional<NewLaunch> made;
  try {
    made = add_launch(call, request, id);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kDenied)
      audit(call, "launch_refused", "",
            describe_launch(request, {request.agents().begin(), request.agents().end()}));
    throw;
  }
  if (!made) return earlier_launch(call, id);
  std::vector<std::string> agents;
  for (const Fleet::Member& member : made->chosen) agents.push_back(member.agent.name());

  std::exception_ptr failure;
  bool all_assigned = true;
  try {
    // Audited first, so that nothing starts that the audit log does not show.
    audit(call, "launch", made->session, describe_launch(request, agents));
    log_line(fmt::format("session {}: {} launches on {}", made->session, call.caller.user,
                         some_of(agents)));
    for (size_t rank = 0; rank < agents.size(); ++rank) {
      v1::Assignment assignment;
      assignment.set_session(made->session);
      assignment.set_source(made->sources[rank]);
      assignment.set_user(call.caller.user);
      assignment.set_from_admin(call.caller.is_admin());
      *assignment.mutable_run() = run_for_rank(request, made->chosen, rank);
      if (has_env_to_withhold(request.run()))
        seal_env(assignment, made->chosen[rank].agent.sealing_key());
      all_assigned = fleet_.assign(agents[rank], assignment) && all_assigned;
    }
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  const int64_t deadline =
      monotonic_ns() + std::min(LaunchGates::kLongestWait,
                                kLaunchPatience + kPatienceForEachAgent * std::ssize(agents));
  const auto give_up = [&] {
    return failure || !all_assigned || monotonic_ns() > deadline || call.abandoned();
  };
  std::vector<std::string> absent;
  if (gates_.wait_for_all(id, give_up, absent) || absent.empty()) return earlier_launch(call, id);

  if (failure) std::rethrow_exception(failure);
  audit(call, "launch_withdrawn", made->session, "not taken up by " + some_of(absent));
  std::string cause = ". Look at that agent's log.";
  for (const std::string& source : made->sources) {
    if (const std::string trouble = live_.trouble(source); !trouble.empty()) cause = ": " + trouble;
  }
  throw Error(
      ErrorCode::kTimeout,
      some_of(absent) + " did not take up the run, so nothing was started anywhere" + cause);
}

void Collector::cancel_if_a_peer_failed(const SourceRecord& source) {
  auto session = store_.catalogue().find_session(source.session);
  if (!session) return;
  keep_only_launch(*session, source.launch);
  if (std::ranges::none_of(session->sources, [](const SourceRecord& peer) {
        return peer.end && peer.end->not_started();
      }))
    return;
  v1::RunControl cancel;
  cancel.set_action(v1::RunControl::CANCEL);
  for (const SourceRecord& peer : session->sources) {
    if (!peer.end) live_.post(peer.id, cancel);
  }
}

v1::LaunchRequest Collector::get_launch(const Call& call, const v1::SessionRequest& request) {
  const SessionRecord session = look_up_session(store_, call.caller, request.session());
  // Not even for an admin: it would run the owner's command as another user.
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
  SessionRecord session = look_up_session(store_, call.caller, request.session());
  require_owner(call.caller, session, "control it");
  keep_only_launch(session, request.launch());
  const int64_t duration = request.control().duration_ns();
  if (request.control().action() == v1::RunControl::ACTION_UNSPECIFIED || duration < 0 ||
      duration > int64_t{1} << 60) {
    throw Error(ErrorCode::kInvalid,
                "the request needs an action, and a duration that is in range.");
  }
  std::vector<std::string> running;
  for (const SourceRecord& source : session.sources) {
    if (!source.end) running.push_back(source.id);
  }
  if (running.empty()) {
    throw Error(ErrorCode::kPrecondition,
                fmt::format("session {} has ended already. `kernwire rerun {}` runs it again.",
                            session.id, session.id));
  }
  std::vector<std::string> unreached;
  for (const std::string& id : live_.send(running, request.control())) {
    const auto source = store_.catalogue().find_source(id);
    if (source && !source->end) unreached.push_back(source->host);
  }
  if (request.control().action() == v1::RunControl::CANCEL) {
    audit_if_possible(call, "cancel", session);
  }
  if (!unreached.empty()) {
    throw Error(
        ErrorCode::kPrecondition,
        fmt::format("the agent of session {} on {} is not connected{}. Try again when it is "
                    "back, or signal the program on that host.",
                    session.id, some_of(unreached),
                    unreached.size() < running.size() ? ", though the others were told" : ""));
  }
  return describe_session(session, live_);
}

}  // namespace kernwire::server
