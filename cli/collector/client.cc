#include "cli/collector/client.h"

#include "cli/print/table_part.h"
#include "common/rpc/connection.h"
#include "common/terminal/progress_bar.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

using Stub = v1::Collector::Stub;

// For a call that may have taken effect although its answer was lost.
constexpr bool kOnlyOnce = false;

template <typename Request = v1::SessionRequest>
Request about(const std::string& session) {
  Request request;
  request.set_session(valid_utf8(session));
  return request;
}

}  // namespace

Client::Client(const Settings& settings) : Client(settings, settings.collector()) {}

Client::Client(const Settings& settings, internal::Endpoint endpoint)
    : settings_(settings), endpoint_(std::move(endpoint)) {}

Client::~Client() = default;

void Client::disconnect() {
  connection_.reset();
}

std::shared_ptr<const Connection> Client::connection() {
  for (int attempt = 1; !connection_; ++attempt) {
    if (is_local()) LocalCollector(settings_).ensure_running();
    try {
      auto connection = std::make_unique<Connection>(endpoint_);
      // We may have reached a local collector that was just exiting.
      if (is_local()) connection->call(&Stub::WhoAmI, v1::Empty());
      connection_ = std::move(connection);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable || attempt == 3) throw;
    }
  }
  return connection_;
}

std::string Client::address() {
  return connection()->address();
}

void Client::fail_over(const bool& may_repeat,
                       const std::function<void(const Connection&)>& attempt) {
  for (size_t failures = 1;; ++failures) {
    const std::shared_ptr<const Connection> used = connection();
    try {
      return attempt(*used);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnavailable || used->alternatives() == 0) throw;
      disconnect();
      if (!may_repeat || failures > used->alternatives()) throw;
    }
  }
}

template <typename Method, typename Request>
auto Client::call(Method method, const Request& request, bool may_repeat) {
  decltype(connection_->call(method, request)) reply;
  fail_over(may_repeat, [&](const Connection& used) { reply = used.call(method, request); });
  return reply;
}

template <typename Method, typename Request, typename Consume>
void Client::stream(Method method, const Request& request, const Consume& consume) {
  bool may_repeat = true;
  fail_over(may_repeat, [&](const Connection& used) {
    used.stream(method, request, [&](const auto& reply) {
      may_repeat = false;
      consume(reply);
    });
  });
}

template <typename Method, typename Request, typename Consume>
void Client::stream_with_progress(Method method, Request request, const Consume& consume) {
  request.set_with_progress(true);
  ProgressBar bar("Summarising", 0);
  stream(method, request, [&](const v1::TablePart& part) {
    if (part.has_progress()) return bar.show_share(part.progress());
    bar.wipe();
    consume(part);
  });
}

v1::Session Client::launch(const v1::LaunchRequest& request) {
  return call(&Stub::Launch, request, kOnlyOnce);
}

v1::LaunchRequest Client::get_launch(const std::string& session) {
  return call(&Stub::GetLaunch, about(session));
}

v1::Session Client::control(const std::string& session, v1::RunControl::Action action,
                            int64_t duration_ns, const std::string& launch) {
  auto request = about<v1::ControlRequest>(session);
  request.set_launch(launch);
  request.mutable_control()->set_action(action);
  request.mutable_control()->set_duration_ns(duration_ns);
  return call(&Stub::Control, request, kOnlyOnce);
}

v1::AgentList Client::list_agents() {
  return call(&Stub::ListAgents, v1::Empty());
}

v1::SessionList Client::list_sessions(const v1::ListSessionsRequest& request) {
  return call(&Stub::ListSessions, request);
}

v1::Session Client::get_session(const std::string& session) {
  return call(&Stub::GetSession, about(session));
}

v1::Session Client::tag_session(const v1::TagRequest& request) {
  return call(&Stub::TagSession, request);
}

v1::Session Client::remove_session(const std::string& session) {
  return call(&Stub::RemoveSession, about(session), kOnlyOnce);
}

void Client::query(const v1::QueryRequest& request,
                   const std::function<void(const v1::TablePart&)>& consume) {
  stream(&Stub::Query, request, consume);
}

Table Client::query(const std::string& sql, const std::string& session) {
  v1::QueryRequest request;
  request.set_sql(sql);
  request.add_sessions(session);
  std::vector<Table> tables;
  query(request, [&](const v1::TablePart& part) { add_part(tables, part); });
  return tables.at(0);
}

std::vector<Table> Client::report(const std::string& session,
                                  const std::vector<std::string>& sections, int64_t limit) {
  auto request = about<v1::ReportRequest>(session);
  for (const std::string& section : sections) request.add_sections(valid_utf8(section));
  request.set_limit(limit);
  return report(request);
}

std::vector<Table> Client::report(const v1::ReportRequest& request) {
  std::vector<Table> tables;
  report(request, [&](const v1::TablePart& part) { add_section_part(tables, part); });
  return tables;
}

void Client::report(const v1::ReportRequest& request,
                    const std::function<void(const v1::TablePart&)>& consume) {
  bool has_begun = false;
  try {
    stream_with_progress(&Stub::Report, request, [&](const v1::TablePart& part) {
      has_begun = true;
      consume(part);
    });
  } catch (const Error& error) {
    // Only the collector knows which sections there are.
    if (error.code() == ErrorCode::kInvalid && !has_begun) throw UsageError(error.what());
    throw;
  }
}

void Client::export_session(const v1::ExportRequest& request,
                            const std::function<void(const v1::ExportPart&)>& consume) {
  stream(&Stub::Export, request, consume);
}

std::vector<Table> Client::diff(const v1::DiffRequest& request) {
  std::vector<Table> tables;
  stream_with_progress(&Stub::Diff, request,
                       [&](const v1::TablePart& part) { add_part(tables, part); });
  return tables;
}

void Client::read_logs(const v1::LogsRequest& request,
                       const std::function<void(const v1::LogsReply&)>& consume) {
  stream(&Stub::ReadLogs, request, consume);
}

void Client::upload(const std::function<void(UploadChannel&)>& send) {
  fail_over(true, [&](const Connection& used) {
    UploadStream stream(used);
    send(stream);
  });
}

v1::UiLink Client::open_ui(const v1::UiRequest& request) {
  return call(&Stub::OpenUi, request);
}

v1::Identity Client::who_am_i() {
  v1::Identity identity;
  fail_over(true, [&](const Connection& used) { identity = used.identify(); });
  return identity;
}

v1::CreatedToken Client::create_token(const v1::TokenInfo& request) {
  return call(&Stub::CreateToken, request, kOnlyOnce);
}

v1::TokenList Client::list_tokens() {
  return call(&Stub::ListTokens, v1::Empty());
}

void Client::revoke_token(const std::string& id) {
  v1::TokenInfo request;
  request.set_id(valid_utf8(id));
  call(&Stub::RevokeToken, request, kOnlyOnce);
}

void Client::read_audit(const v1::AuditRequest& request,
                        const std::function<void(const v1::AuditEntry&)>& consume) {
  stream(&Stub::ReadAudit, request, consume);
}

void Client::backup(const std::function<void(const v1::FilePart&)>& consume) {
  stream(&Stub::Backup, v1::Empty(), consume);
}

void Client::shutdown() {
  Connection(endpoint_).call(&Stub::Shutdown, v1::Empty());
}

}  // namespace kernwire::cli
