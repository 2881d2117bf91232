#pragma once

#include <functional>

#include "server/api/access.h"
#include "server/base/metrics.h"
#include "server/fleet/fleet.h"
#include "server/fleet/launch_gates.h"
#include "server/fleet/live_sources.h"
#include "server/fleet/retention.h"
#include "server/query/preparer.h"
#include "server/query/query_runner.h"
#include "server/sealing/sealer.h"
#include "server/store/staged_imports.h"
#include "server/store/store.h"

namespace kernwire::server {

// A call in progress, as its handler sees it.
struct Call {
  Caller caller;
  std::function<bool()> abandoned;
  // For long streams: throws Error if the token has been revoked since.
  std::function<void()> reauthorise;
  std::string authorization;  // the call's header
  std::string peer;
  std::string stage;  // in an import, the creator of new sources until it has finished
};

template <typename Reply>
using Emit = std::function<void(const Reply&)>;

// The state of agents and live runs: a lone collector's own, or the versions that a pool's
// collectors share.
struct FleetParts {
  std::shared_ptr<Fleet> fleet = std::make_shared<Fleet>();
  std::shared_ptr<LiveSources> live = std::make_shared<LiveSources>();
  std::shared_ptr<RemoteEngine> trino;
};

// What each call of the API does, with nothing of gRPC in it. The caller's role has been checked.
// Everything throws Error. Thread-safe.
class Collector {
 public:
  Collector(Store& store, Access& access, QueryLimits limits, const StoragePolicy& policy = {},
            FleetParts parts = {})
      : store_(store),
        access_(access),
        parts_(std::move(parts)),
        gates_(store),
        queries_(store, live_, limits),
        preparer_(store, queries_),
        retention_(store, live_, policy),
        imports_(store),
        sealer_(store, policy.seal_age_ns(),
                [this](const std::string& session) { preparer_.prepare_soon(session); }) {}

  QueryRunner& queries() { return queries_; }
  Retention& retention() { return retention_; }
  Counters& counters() { return counters_; }
  // In Prometheus's text format. It names no user, session or host.
  std::string metrics();

  // uploads.cc. `read` returns false at the end of the stream.
  void upload(const Call& call, const std::function<bool(v1::UploadRequest&)>& read,
              const Emit<v1::UploadReply>& emit);

  // launches.cc
  void attend(const Call& call, const v1::Agent& agent, const Emit<v1::Assignment>& emit);
  v1::Empty report_gpus(const Call& call, const v1::Agent& agent);
  v1::Session launch(const Call& call, const v1::LaunchRequest& request);
  v1::LaunchRequest get_launch(const Call& call, const v1::SessionRequest& request);
  v1::Session control(const Call& call, const v1::ControlRequest& request);
  v1::AgentList list_agents(const Call& call, const v1::Empty& request);

  // sessions.cc
  v1::SessionList list_sessions(const Call& call, const v1::ListSessionsRequest& request);
  v1::Session get_session(const Call& call, const v1::SessionRequest& request);
  v1::Session tag_session(const Call& call, const v1::TagRequest& request);
  v1::Session remove_session(const Call& call, const v1::SessionRequest& request);
  void query(const Call& call, const v1::QueryRequest& request, const Emit<v1::TablePart>& emit);
  void report(const Call& call, const v1::ReportRequest& request, const Emit<v1::TablePart>& emit);
  void read_logs(const Call& call, const v1::LogsRequest& request, const Emit<v1::LogsReply>& emit);
  void export_session(const Call& call, const v1::ExportRequest& request,
                      const Emit<v1::ExportPart>& emit);

  // ui.cc. The web site sets the link maker before any call is served.
  using LinkMaker = std::function<v1::UiLink(const Call&, uint32_t port, const std::string& id)>;
  void set_link_maker(LinkMaker make_link) { make_link_ = std::move(make_link); }
  v1::UiLink open_ui(const Call& call, const v1::UiRequest& request);

  // comparisons.cc
  void diff(const Call& call, const v1::DiffRequest& request, const Emit<v1::TablePart>& emit);

  // administration.cc
  v1::Identity who_am_i(const Call& call, const v1::Empty& request);
  v1::CreatedToken create_token(const Call& call, const v1::TokenInfo& request);
  v1::CreatedToken enrol(const Call& call, const v1::Enrolment& request);
  v1::TokenList list_tokens(const Call& call, const v1::Empty& request);
  v1::Empty revoke_token(const Call& call, const v1::TokenInfo& request);
  void read_audit(const Call& call, const v1::AuditRequest& request,
                  const Emit<v1::AuditEntry>& emit);
  void backup(const Call& call, const v1::Empty& request, const Emit<v1::FilePart>& emit);
  v1::Empty shutdown(const Call& call, const v1::Empty& request);

 private:
  struct NewLaunch;

  std::vector<Fleet::Member> members_with_sessions(const std::string& viewer);
  v1::Session earlier_launch(const Call& call, const std::string& id);
  std::optional<NewLaunch> add_launch(const Call& call, const v1::LaunchRequest& request,
                                      const std::string& id);
  // imports.cc. What follows a first request that is `staged`.
  void import(const Call& call, const std::function<bool(v1::UploadRequest&)>& read,
              const Emit<v1::UploadReply>& emit);
  void upload_source(const Call& call, v1::UploadRequest request,
                     const std::function<bool(v1::UploadRequest&)>& read,
                     const Emit<v1::UploadReply>& emit);
  Store::Intake admit_upload(const Call& call, v1::UploadRequest& request);
  uint64_t take_batches(Store::Intake& intake, const v1::UploadRequest& request);
  void wait_until_safe(const Call& call, Store::Intake& intake);
  void cancel_if_a_peer_failed(const SourceRecord& source);
  void audit(const Call& call, const std::string& action, const std::string& session,
             const std::string& detail);
  // For an action that has been done already, and must be possible on a full disk. A failure to
  // audit it is only logged.
  void audit_if_possible(const Call& call, const std::string& action, const SessionRecord& session);

  Store& store_;
  Access& access_;
  const FleetParts parts_;
  LiveSources& live_ = *parts_.live;
  Fleet& fleet_ = *parts_.fleet;
  LaunchGates gates_;
  Counters counters_;
  LinkMaker make_link_;
  QueryRunner queries_;
  Preparer preparer_;
  Retention retention_;
  StagedImports imports_;
  Sealer sealer_;
};

// The session that a run makes.
SessionRecord new_session(const std::string& id, const Caller& owner, const v1::RunSpec& run,
                          int64_t origin_ns);

}  // namespace kernwire::server
