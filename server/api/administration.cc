#include <fmt/format.h>

#include <csignal>

#include "common/launch/run_spec.h"
#include "common/os/error.h"
#include "common/os/host.h"
#include "common/os/log.h"
#include "common/text/text.h"
#include "server/api/collector.h"
#include "server/store/backup.h"

namespace kernwire::server {

v1::Identity Collector::who_am_i(const Call& call, const v1::Empty&) {
  v1::Identity identity;
  identity.set_user(call.caller.user);
  identity.set_role(call.caller.role);
  identity.set_version(std::string(version()));
  identity.set_time_ns(realtime_ns());
  return identity;
}

void Collector::audit(const Call& call, const std::string& action, const std::string& session,
                      const std::string& detail) {
  v1::AuditEntry entry;
  entry.set_time_ns(realtime_ns());
  entry.set_user(call.caller.user);
  entry.set_token(call.caller.token_id);
  entry.set_peer(valid_utf8(call.peer));
  entry.set_action(action);
  entry.set_session(session);
  entry.set_detail(valid_utf8(detail));
  store_.catalogue().access().add_audit_entry(entry);
}

void Collector::audit_if_possible(const Call& call, const std::string& action,
                                  const SessionRecord& session) {
  try {
    audit(call, action, session.id, "of " + session.owner + ": " + session.command);
  } catch (const Error& error) {
    log_line(fmt::format("{} of session {} by {} is not in the audit log: {}", action, session.id,
                         call.caller.user, error.what()));
  }
}

v1::CreatedToken Collector::create_token(const Call& call, const v1::TokenInfo& request) {
  v1::CreatedToken created = access_.create_token(request);
  const v1::TokenInfo& info = created.info();
  audit(call, "create_token", "",
        fmt::format("{}: {} for {}", info.id(), info.role(), info.user()));
  return created;
}

v1::CreatedToken Collector::enrol(const Call& call, const v1::Enrolment& request) {
  const std::string& name = request.agent();
  if (access_.is_local())
    throw Error(ErrorCode::kPrecondition, "the local collector has no agents.");
  check_label("the agent's name", name);
  if (name.empty()) throw Error(ErrorCode::kInvalid, "an agent needs a --name.");
  v1::CreatedToken reply;
  if (!call.caller.agent.empty()) {
    access_.claim_agent_name(call.caller, name);
  } else if (request.secret().empty()) {
    return reply;
  } else {
    store_.database().transaction("agent names", [&] {
      if (const auto token = access_.enrol(call.caller, request))
        audit(call, "enrol", "", fmt::format("{}: the agent {}", token->id(), name));
    });
  }
  reply.mutable_info()->set_agent(name);
  return reply;
}

v1::TokenList Collector::list_tokens(const Call&, const v1::Empty&) {
  v1::TokenList list;
  for (v1::TokenInfo& token : store_.catalogue().access().tokens())
    *list.add_tokens() = std::move(token);
  return list;
}

v1::Empty Collector::revoke_token(const Call& call, const v1::TokenInfo& request) {
  std::vector<std::string> ids;
  std::vector<std::string> known;
  for (const v1::TokenInfo& token : store_.catalogue().access().tokens()) {
    known.insert(known.end(), {token.id(), token.name()});
    if (!token.name().empty() && token.name() == request.id()) ids.push_back(token.id());
    if (token.id() != request.id()) continue;
    ids = {token.id()};
    break;
  }
  if (ids.size() > 1) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("several tokens have that name. Give one of their ids: {}.",
                            fmt::join(ids, ", ")));
  }
  if (ids.empty() || !access_.revoke_token(ids.front())) {
    throw Error(ErrorCode::kNotFound, "no token has that id or name." +
                                          suggestion(request.id(), known) +
                                          " `kernwire token list` shows them.");
  }
  audit(call, "revoke_token", "", ids.front());
  return {};
}

void Collector::read_audit(const Call&, const v1::AuditRequest& request,
                           const Emit<v1::AuditEntry>& emit) {
  constexpr int64_t kPage = 500;
  int64_t position = INT64_MAX;
  for (int64_t left = request.limit() == 0 ? INT64_MAX : request.limit(); left > 0; left -= kPage) {
    const auto page =
        store_.catalogue().access().audit_entries(request.user(), position, std::min(left, kPage));
    if (page.empty()) return;
    std::ranges::for_each(page, emit);
  }
}

void Collector::backup(const Call& call, const v1::Empty&, const Emit<v1::FilePart>& emit) {
  audit(call, "backup", "", "");
  send_backup(store_, emit);
}

std::string Collector::metrics() {
  int64_t unsealed = 0;
  for (const auto& [source, journal] : store_.journals()) {
    for (const Journal::File& file : journal->files()) unsealed += static_cast<int64_t>(file.bytes);
  }
  std::error_code unknown;
  const auto free = static_cast<int64_t>(fs::space(store_.directory(), unknown).available);
  const bool has_outage = !store_.trouble().empty();
  const size_t live = store_.has_peers() ? live_.on_line().size() : live_.sources().size();
  std::vector<Metric> metrics = {
      {"agents", "Agents that are connected.", std::ssize(fleet_.seated())},
      {"live_sources", "Runs that are sending records.", static_cast<int64_t>(live)},
      {"unsealed_bytes", "The size of the records that are still in journals.", unsealed},
      {"disk_free_bytes", "Room left on the store's disk.", free},
      {"storage_outage", "1 while PostgreSQL or S3 can't be used.", has_outage ? 1 : 0},
      {"running_queries", "Queries and exports under way.", queries_.running()},
      {"sessions_to_summarise", "Sessions whose newest segments have no summaries yet.",
       preparer_.backlog()},
      {"seals_total", "Journal files that were sealed.", sealer_.sealed()},
      {"seal_failures_total", "Attempts at sealing that failed.", sealer_.failures()},
      {"expired_bytes_total", "What retention has deleted.", retention_.expired_bytes()}};
  if (has_outage) return counters_.text(metrics);
  int64_t bytes = 0;
  const std::vector<SessionUsage> sessions = store_.upkeep().usage(false).sessions;
  for (const SessionUsage& session : sessions) bytes += session.bytes;
  metrics.push_back({"sessions", "Sessions in the store.", std::ssize(sessions)});
  metrics.push_back({"stored_bytes", "The size of the sessions' records.", bytes});
  return counters_.text(metrics);
}

v1::Empty Collector::shutdown(const Call&, const v1::Empty&) {
  if (!access_.is_local()) {
    throw Error(ErrorCode::kPrecondition,
                "only the local collector can be stopped this way. Send kernwire-server SIGTERM.");
  }
  kill(getpid(), SIGINT);
  return {};
}

}  // namespace kernwire::server
