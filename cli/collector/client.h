#pragma once

#include <functional>
#include <memory>

#include "cli/collector/local_collector.h"
#include "cli/print/table.h"
#include "kernwire/v1/collector.pb.h"

namespace kernwire {
class Connection;
class UploadChannel;
}  // namespace kernwire

namespace kernwire::cli {

// The collector's API, without gRPC's headers. It connects on first use, and starts the local
// collector if it must. If one of several addresses is unavailable, a call that is safe to repeat
// is tried at the next. Everything throws Error. Not thread-safe.
class Client {
 public:
  explicit Client(const Settings& settings);
  Client(const Settings& settings, internal::Endpoint endpoint);
  ~Client();

  bool is_local() const { return endpoint_.address().empty(); }
  // The address in use, if there are several. Empty for the local collector.
  std::string address();
  // The next call opens a new connection.
  void disconnect();

  v1::Session launch(const v1::LaunchRequest& request);
  v1::LaunchRequest get_launch(const std::string& session);
  v1::Session control(const std::string& session, v1::RunControl::Action action,
                      int64_t duration_ns = 0, const std::string& launch = {});
  v1::AgentList list_agents();

  v1::SessionList list_sessions(const v1::ListSessionsRequest& request);
  v1::Session get_session(const std::string& session);
  v1::Session tag_session(const v1::TagRequest& request);
  v1::Session remove_session(const std::string& session);
  void query(const v1::QueryRequest& request,
             const std::function<void(const v1::TablePart&)>& consume);
  // For a small result.
  Table query(const std::string& sql, const std::string& session);
  // No sections means the default ones, and a limit of 0 means all rows.
  std::vector<Table> report(const std::string& session, const std::vector<std::string>& sections,
                            int64_t limit);
  std::vector<Table> report(const v1::ReportRequest& request);
  void report(const v1::ReportRequest& request,
              const std::function<void(const v1::TablePart&)>& consume);
  void export_session(const v1::ExportRequest& request,
                      const std::function<void(const v1::ExportPart&)>& consume);
  std::vector<Table> diff(const v1::DiffRequest& request);
  void read_logs(const v1::LogsRequest& request,
                 const std::function<void(const v1::LogsReply&)>& consume);
  // Opens an upload for `send`. If that collector is lost, `send` begins again with the next.
  void upload(const std::function<void(UploadChannel&)>& send);

  v1::UiLink open_ui(const v1::UiRequest& request);
  v1::Identity who_am_i();
  v1::CreatedToken create_token(const v1::TokenInfo& request);
  v1::TokenList list_tokens();
  void revoke_token(const std::string& id);
  void read_audit(const v1::AuditRequest& request,
                  const std::function<void(const v1::AuditEntry&)>& consume);
  void backup(const std::function<void(const v1::FilePart&)>& consume);
  // Starts no collector, and needs none of its settings.
  void shutdown();

 private:
  std::shared_ptr<const Connection> connection();
  // Calls `attempt` with a connection. After kUnavailable it tries the next address, as long as
  // `may_repeat` is true.
  void fail_over(const bool& may_repeat, const std::function<void(const Connection&)>& attempt);
  template <typename Method, typename Request>
  auto call(Method method, const Request& request, bool may_repeat = true);
  template <typename Method, typename Request, typename Consume>
  void stream(Method method, const Request& request, const Consume& consume);
  // Shows progress, since the collector may first have to make a large session's summaries.
  template <typename Method, typename Request, typename Consume>
  void stream_with_progress(Method method, Request request, const Consume& consume);

  const Settings& settings_;
  internal::Endpoint endpoint_;
  // A shared pointer, since a stream's consumer may make another call, which can replace the
  // connection.
  std::shared_ptr<const Connection> connection_;
};

}  // namespace kernwire::cli
