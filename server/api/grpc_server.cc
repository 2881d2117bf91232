#include "server/api/grpc_server.h"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <thread>

#include "common/launch/withheld_env.h"
#include "common/os/log.h"
#include "common/records/unknown_fields.h"
#include "common/rpc/connection.h"
#include "common/text/text.h"

namespace kernwire::server {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;
using grpc::Status;

// A status travels in a header, which gRPC limits to 8 KiB after escaping.
constexpr size_t kMaxErrorBytes = 2000;
constexpr int kMaxCallsOfAConnection = 128;
constexpr int kMaxIdleMilliseconds = 600'000;
// For messages on their way in. Near it, gRPC slows its senders down.
constexpr size_t kMaxBufferedBytes = size_t{1} << 30;
constexpr const char* kService = "kernwire.v1.Collector";

void add_standard_services() {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
}

// Cuts off the calls of a token that no longer works, where their handlers are blocked on the
// caller and so can't notice. Thread-safe.
class OpenCalls {
 public:
  std::shared_ptr<void> add(ServerContext* context, const Call& call) {
    const std::lock_guard lock(mutex_);
    calls_[context] = {&call, false};
    return {nullptr, [this, context](void*) {
              const std::lock_guard leaving(mutex_);
              calls_.erase(context);
            }};
  }

 private:
  struct Entry {
    const Call* call;
    bool was_refused;
  };

  void check() {
    const std::lock_guard lock(mutex_);
    for (auto& [context, entry] : calls_) {
      try {
        entry.call->reauthorise();
      } catch (const Error& error) {
        // The call has had one period to notice and end itself with the reason.
        if (error.code() == ErrorCode::kUnauthenticated && std::exchange(entry.was_refused, true))
          context->TryCancel();
      }
    }
  }

  std::mutex mutex_;
  std::map<ServerContext*, Entry> calls_;
  Periodic checking_{kSecond, [this] { check(); }};
};

template <typename Writer, typename Reply>
void write_or_throw(Writer* writer, const Reply& reply) {
  if (!writer->Write(reply)) throw Error(ErrorCode::kCancelled, "the caller has gone.");
}

// These two hand out a run to start. A caller of another protocol might start it without some of
// its options or variables.
void require_protocol(const ServerContext& context, std::string_view method) {
  if (method != "Attend" && method != "GetLaunch") return;
  const auto stated = context.client_metadata().find(kProtocolKey);
  if (stated != context.client_metadata().end() && stated->second == kProtocol) return;
  throw Error(ErrorCode::kPrecondition,
              "this program is from a Kernwire version that the collector can't work with. Upgrade "
              "the older of the two.");
}

// The details tell a client that we were reached. By gRPC's custom they are a google.rpc.Status,
// which repeats the code and the message, so the message has less room.
Status unavailable(std::string_view message) {
  const std::string text = valid_utf8(message.substr(0, kMaxErrorBytes / 2));
  google::protobuf::UnknownFieldSet fields;
  fields.AddVarint(1, grpc::UNAVAILABLE);
  fields.AddLengthDelimited(2, text);
  std::string details;
  fields.SerializeToString(&details);
  return {grpc::UNAVAILABLE, text, details};
}

Status failure(ErrorCode code, std::string_view message) {
  if (code == ErrorCode::kUnavailable) return unavailable(message);
  return {static_cast<grpc::StatusCode>(code), valid_utf8(message.substr(0, kMaxErrorBytes))};
}

}  // namespace

// Each method names the right that it needs, and there is no way to serve one without.
class GrpcServer::Implementation final : public v1::Collector::Service {
 public:
  Implementation(Collector& collector, const Access& access, int64_t max_calls)
      : collector_(collector),
        access_(access),
        max_calls_(max_calls),
        places_(INT64_MAX, max_calls) {
    builder.RegisterService(this);
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(kMaxBufferedBytes));
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsOfAConnection);
    builder.SetMaxReceiveMessageSize(kMaxRpcMessageBytes);
    // Otherwise a second collector could silently share the port.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kKeepaliveMilliseconds / 2);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    if (access.is_local()) return;
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kMaxIdleMilliseconds);
  }

  Status Upload(ServerContext* context,
                grpc::ServerReaderWriter<v1::UploadReply, v1::UploadRequest>* stream) override {
    return serve(context, "Upload", Right::kUpload, [&](const Call& call) {
      collector_.upload(
          call, [stream](v1::UploadRequest& request) { return stream->Read(&request); },
          [stream](const v1::UploadReply& reply) { write_or_throw(stream, reply); });
    });
  }

#define KERNWIRE_UNARY(Method, Request, Reply, right, handler)                                   \
  Status Method(ServerContext* context, const v1::Request* request, v1::Reply* reply) override { \
    return serve(context, #Method, Right::right, [&](const Call& call) {                         \
      refuse_unknown_fields(*request, "the request");                                            \
      *reply = collector_.handler(call, *request);                                               \
    });                                                                                          \
  }
#define KERNWIRE_STREAM(Method, Request, Reply, right, handler)                                   \
  Status Method(ServerContext* context, const v1::Request* request, ServerWriter<v1::Reply>* out) \
      override {                                                                                  \
    return serve(context, #Method, Right::right, [&](const Call& call) {                          \
      refuse_unknown_fields(*request, "the request");                                             \
      collector_.handler(call, *request,                                                          \
                         [out](const v1::Reply& reply) { write_or_throw(out, reply); });          \
    });                                                                                           \
  }
  KERNWIRE_UNARY(Enrol, Enrolment, CreatedToken, kEnrol, enrol)
  KERNWIRE_STREAM(Attend, Agent, Assignment, kAttend, attend)
  KERNWIRE_UNARY(ReportGpus, Agent, Empty, kAttend, report_gpus)
  KERNWIRE_UNARY(Launch, LaunchRequest, Session, kLaunch, launch)
  KERNWIRE_UNARY(GetLaunch, SessionRequest, LaunchRequest, kChangeSessions, get_launch)
  KERNWIRE_UNARY(Control, ControlRequest, Session, kChangeSessions, control)
  KERNWIRE_UNARY(ListAgents, Empty, AgentList, kRead, list_agents)
  KERNWIRE_UNARY(ListSessions, ListSessionsRequest, SessionList, kRead, list_sessions)
  KERNWIRE_UNARY(GetSession, SessionRequest, Session, kRead, get_session)
  KERNWIRE_UNARY(TagSession, TagRequest, Session, kChangeSessions, tag_session)
  KERNWIRE_UNARY(RemoveSession, SessionRequest, Session, kChangeSessions, remove_session)
  KERNWIRE_STREAM(Query, QueryRequest, TablePart, kRead, query)
  KERNWIRE_STREAM(Diff, DiffRequest, TablePart, kRead, diff)
  KERNWIRE_STREAM(Report, ReportRequest, TablePart, kRead, report)
  KERNWIRE_STREAM(ReadLogs, LogsRequest, LogsReply, kRead, read_logs)
  KERNWIRE_STREAM(Export, ExportRequest, ExportPart, kRead, export_session)
  KERNWIRE_UNARY(OpenUi, UiRequest, UiLink, kRead, open_ui)
  KERNWIRE_UNARY(WhoAmI, Empty, Identity, kIdentify, who_am_i)
  KERNWIRE_UNARY(CreateToken, TokenInfo, CreatedToken, kAdminister, create_token)
  KERNWIRE_UNARY(ListTokens, Empty, TokenList, kAdminister, list_tokens)
  KERNWIRE_UNARY(RevokeToken, TokenInfo, Empty, kAdminister, revoke_token)
  KERNWIRE_STREAM(ReadAudit, AuditRequest, AuditEntry, kAdminister, read_audit)
  KERNWIRE_STREAM(Backup, Empty, FilePart, kAdminister, backup)
  KERNWIRE_UNARY(Shutdown, Empty, Empty, kAdminister, shutdown)
#undef KERNWIRE_UNARY
#undef KERNWIRE_STREAM

  grpc::ServerBuilder builder;
  std::unique_ptr<grpc::Server> server;
  int port = 0;
  std::atomic<int> calls = 0;
  std::atomic<int64_t> last_active = monotonic_ns();

 private:
  Status serve(ServerContext* context, const char* method, Right right,
               const std::function<void(const Call&)>& handle) {
    ++calls;
    const std::shared_ptr<void> leave(nullptr, [this](void*) {
      last_active = monotonic_ns();
      --calls;
    });
    Status status = attempt(context, method, right, handle);
    collector_.counters().count_call(method, status.error_code());
    return status;
  }

  Status attempt(ServerContext* context, const char* method, Right right,
                 const std::function<void(const Call&)>& handle) {
    const auto header = context->client_metadata().find("authorization");
    const std::string authorization =
        header == context->client_metadata().end()
            ? ""
            : std::string(header->second.data(), header->second.size());
    context->AddInitialMetadata(kProtocolKey, kProtocol);
    try {
      require_protocol(*context, method);
      const auto reauthorise = [&] { access_.authorise(authorization, right); };
      const Call call{access_.authorise(authorization, right),
                      [context] { return context->IsCancelled(); }, reauthorise, authorization,
                      context->peer()};
      const auto place = places_.take(call.caller.user);
      if (!place) {
        throw Error(ErrorCode::kExhausted,
                    fmt::format("{} has {} calls open at this collector, which is its limit. End "
                                "some, or have its --max-calls raised.",
                                call.caller.user, max_calls_));
      }
      const auto watch = open_calls_.add(context, call);
      handle(call);
      return Status::OK;
    } catch (const UnknownFieldError& error) {
      return failure(error.code(), error.from_collector());
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kInternal) log_line(error.what());
      return failure(error.code(), error.what());
    } catch (const std::exception& error) {
      log_line(error.what());
      return failure(ErrorCode::kInternal, error.what());
    }
  }

  Collector& collector_;
  const Access& access_;
  const int64_t max_calls_;
  UserSlots places_;
  OpenCalls open_calls_;
};

GrpcServer::GrpcServer(Collector& collector, const Access& access, const std::string& address,
                       const TlsIdentity& tls, int64_t max_calls) {
  add_standard_services();
  implementation_ = std::make_unique<Implementation>(collector, access, max_calls);
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({tls.key_pem, tls.certificate_pem});
  implementation_->builder.AddListeningPort(address.starts_with(':') ? "[::]" + address : address,
                                            grpc::SslServerCredentials(options),
                                            &implementation_->port);
  implementation_->server = implementation_->builder.BuildAndStart();
  if (!implementation_->server) {
    throw Error(ErrorCode::kPrecondition,
                "cannot listen on " + address +
                    ": the port is in use or needs root, or the address is not this host's. "
                    "Choose another with --listen.");
  }
  implementation_->server->GetHealthCheckService()->SetServingStatus(kService, true);
}

GrpcServer::GrpcServer(Collector& collector, const Access& access)
    : implementation_(std::make_unique<Implementation>(collector, access, kDefaultMaxCalls)) {
  implementation_->server = implementation_->builder.BuildAndStart();
}

GrpcServer::~GrpcServer() {
  if (auto* health = implementation_->server->GetHealthCheckService()) health->Shutdown();
  implementation_->server->Shutdown(std::chrono::system_clock::now() +
                                    std::chrono::milliseconds(200));
  // gRPC has already waited for the handlers, but with locks that TSan can't see. TSan can see this
  // count.
  while (implementation_->calls > 0) std::this_thread::yield();
}

int GrpcServer::port() const {
  return implementation_->port;
}

void GrpcServer::adopt(UniqueFd socket) {
  implementation_->last_active = monotonic_ns();
  grpc::AddInsecureChannelFromFd(implementation_->server.get(), socket.release());
}

int64_t GrpcServer::idle_ns() const {
  return implementation_->calls > 0 ? 0 : monotonic_ns() - implementation_->last_active;
}

}  // namespace kernwire::server
