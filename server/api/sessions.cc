#include <algorithm>
#include <thread>

#include "common/launch/run_spec.h"
#include "common/os/error.h"
#include "server/analysis/filter.h"
#include "server/analysis/reports.h"
#include "server/api/collector.h"
#include "server/api/session_lookup.h"
#include "server/fleet/session_state.h"
#include "server/query/log_reader.h"

namespace kernwire::server {
namespace {

constexpr size_t kMaxSqlBytes = 1 << 20;
constexpr auto kFollowPeriod = std::chrono::milliseconds(50);
constexpr auto kLongestFollowPause = std::chrono::milliseconds(1000);
constexpr int kRestsPerLook = 10;

bool matches(const v1::Session& session, const v1::ListSessionsRequest& filter) {
  const auto has_tag = [&](const auto& wanted) {
    const auto tag = session.tags().find(wanted.first);
    return tag != session.tags().end() && tag->second == wanted.second;
  };
  return (filter.state().empty() || session.state() == filter.state()) &&
         (filter.host().empty() || std::ranges::count(session.hosts(), filter.host()) > 0) &&
         std::all_of(filter.tags().begin(), filter.tags().end(), has_tag);
}

}  // namespace

v1::SessionList Collector::list_sessions(const Call& call, const v1::ListSessionsRequest& request) {
  v1::SessionList list;
  for (const std::string& id : store_.catalogue().session_ids(
           {.name = request.name(), .owner = request.owner(), .viewer = call.caller.viewer()})) {
    const auto record = store_.session(id);
    if (!record) continue;
    v1::Session session = describe_session(*record, live_);
    if (matches(session, request)) *list.add_sessions() = std::move(session);
    if (request.limit() > 0 && static_cast<uint32_t>(list.sessions_size()) == request.limit())
      break;
  }
  return list;
}

v1::Session Collector::get_session(const Call& call, const v1::SessionRequest& request) {
  return describe_session(look_up_session(store_, call.caller, request.session()), live_);
}

v1::Session Collector::tag_session(const Call& call, const v1::TagRequest& request) {
  const SessionRecord session = look_up_session(store_, call.caller, request.session());
  require_owner(call.caller, session, "tag it");
  Tags after = request.tags();
  after.insert(session.tags.begin(), session.tags.end());
  for (const auto& [key, value] : request.tags()) {
    if (value.empty()) after.erase(key);
  }
  check_tags(after);
  store_.catalogue().set_tags(session.id, {request.tags().begin(), request.tags().end()});
  return describe_session(look_up_session(store_, call.caller, session.id), live_);
}

v1::Session Collector::remove_session(const Call& call, const v1::SessionRequest& request) {
  const SessionRecord session = look_up_session(store_, call.caller, request.session());
  require_owner(call.caller, session, "remove it");
  store_.remove_session(session.id);
  audit_if_possible(call, "remove", session);
  return describe_session(session, live_);
}

void Collector::query(const Call& call, const v1::QueryRequest& request,
                      const Emit<v1::TablePart>& emit) {
  if (request.sql().size() > kMaxSqlBytes) {
    throw Error(ErrorCode::kInvalid, "the statement is longer than the limit of 1 MiB.");
  }
  const bool on_trino = request.engine() == "trino";
  if (!on_trino && !request.engine().empty() && request.engine() != "duckdb")
    throw Error(ErrorCode::kInvalid, "this collector knows only the engines duckdb and trino.");
  if (on_trino && !request.step().empty())
    throw Error(ErrorCode::kInvalid, "Trino has no table of steps. Leave out --engine or --step.");
  if (on_trino && !parts_.trino) {
    throw Error(ErrorCode::kPrecondition,
                "this collector has no Trino. Leave out --engine, or start kernwire-server with "
                "--catalogue, --store and --trino.");
  }
  std::vector<std::string> ids;
  if (request.all()) {
    ids = store_.catalogue().session_ids({.viewer = call.caller.viewer()});
  } else if (request.sessions().empty()) {
    ids = {look_up_session(store_, call.caller, "last").id};
  }
  for (const std::string& reference : request.sessions()) {
    const std::string id = look_up_session(store_, call.caller, reference).id;
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  if (on_trino) {
    return queries_.run_remotely(*parts_.trino, ids, request.sql(), call.abandoned, emit,
                                 call.caller.user);
  }
  std::vector<internal::Statement> statements = step_statements(request.step());
  statements.emplace_back().set_sql(request.sql());
  statements.back().set_by_column(request.by_column());
  queries_.run(ids, statements, call.abandoned, emit, call.caller.user);
}

void Collector::report(const Call& call, const v1::ReportRequest& request,
                       const Emit<v1::TablePart>& emit) {
  queries_.run({look_up_session(store_, call.caller, request.session()).id},
               report_statements(request), call.abandoned, emit, call.caller.user,
               request.with_progress());
}

void Collector::read_logs(const Call& call, const v1::LogsRequest& request,
                          const Emit<v1::LogsReply>& emit) {
  const std::string id = look_up_session(store_, call.caller, request.session()).id;
  LogReader reader(store_, request.after());
  for (auto pause = kFollowPeriod; !call.abandoned(); std::this_thread::sleep_for(pause)) {
    call.reauthorise();
    const auto began = std::chrono::steady_clock::now();
    Snapshot snapshot = store_.snapshot({id});
    // Looking holds up the store, and for longer as the session grows.
    pause = kFollowPeriod + std::min(kLongestFollowPause,
                                     kRestsPerLook * duration_cast<std::chrono::milliseconds>(
                                                         std::chrono::steady_clock::now() - began));
    if (snapshot.sessions.empty())
      throw Error(ErrorCode::kNotFound, "session " + id + " has been removed.");
    keep_only_launch(snapshot.sessions.front(), request.launch());
    reader.read_new(snapshot, emit);
    v1::LogsReply last;
    *last.mutable_session() = describe_session(snapshot.sessions.front(), live_);
    if (!request.follow() || last.session().state() != "running" ||
        !last.session().trouble().empty())
      return emit(last);
  }
}

void Collector::export_session(const Call& call, const v1::ExportRequest& request,
                               const Emit<v1::ExportPart>& emit) {
  if (request.form() == v1::ExportRequest::FORM_UNSPECIFIED ||
      !v1::ExportRequest::Form_IsValid(request.form())) {
    throw Error(ErrorCode::kInvalid, "this collector does not know that form of export.");
  }
  queries_.export_session(
      look_up_session(store_, call.caller, request.session()).id, request, call.abandoned,
      [&](const v1::ExportPart& part) {
        call.reauthorise();
        emit(part);
      },
      call.caller.user);
}

}  // namespace kernwire::server
