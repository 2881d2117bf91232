#include "server/api/grpc_server.h"

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include "common/connection.h"
#include "common/log.h"
#include "common/text.h"

namespace kernwire::server {
namespace {

using grpc::ServerContext;
using grpc::ServerWriter;
using grpc::Status;

// A status travels in a header, which gRPC limits to 8 KiB after escaping.
constexpr size_t kMaxErrorBytes = 2000;

template <typename Writer, typename Reply>
void write_or_throw(Writer* writer, const Reply& reply) {
  if (!writer->Write(reply)) throw Error(ErrorCode::kCancelled, "the caller has gone.");
}

Status failure(ErrorCode code, std::string_view message) {
  return {static_cast<grpc::StatusCode>(code), valid_utf8(message.substr(0, kMaxErrorBytes))};
}

}  // namespace

// Each method names the right that it needs, and there is no way to serve one without.
class GrpcServer::Implementation final : public v1::Collector::Service {
 public:
  Implementation(Collector& collector, const Access& access)
      : collector_(collector), access_(access) {
    builder.RegisterService(this);
    builder.SetMaxReceiveMessageSize(kMaxRpcMessageBytes);
    // Or a second collector would share the port without a word.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                               kKeepaliveMilliseconds / 2);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    if (!access.is_local())
      builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  }

  Status Upload(ServerContext* context,
                grpc::ServerReaderWriter<v1::UploadReply, v1::UploadRequest>* stream) override {
    return serve(context, Right::kUpload, [&](const Call& call) {
      collector_.upload(
          call, [stream](v1::UploadRequest& request) { return stream->Read(&request); },
          [stream](const v1::UploadReply& reply) { write_or_throw(stream, reply); });
    });
  }

#define KERNWIRE_UNARY(Method, Request, Reply, right, handler)                                   \
  Status Method(ServerContext* context, const v1::Request* request, v1::Reply* reply) override { \
    return serve(context, Right::right,                                                          \
                 [&](const Call& call) { *reply = collector_.handler(call, *request); });        \
  }
#define KERNWIRE_STREAM(Method, Request, Reply, right, handler)                                   \
  Status Method(ServerContext* context, const v1::Request* request, ServerWriter<v1::Reply>* out) \
      override {                                                                                  \
    return serve(context, Right::right, [&](const Call& call) {                                   \
      collector_.handler(call, *request,                                                          \
                         [out](const v1::Reply& reply) { write_or_throw(out, reply); });          \
    });                                                                                           \
  }
  KERNWIRE_STREAM(Attend, Agent, Assignment, kAttend, attend)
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
  KERNWIRE_UNARY(Shutdown, Empty, Empty, kAdminister, shutdown)
#undef KERNWIRE_UNARY
#undef KERNWIRE_STREAM

  grpc::ServerBuilder builder;
  std::unique_ptr<grpc::Server> server;
  int port = 0;
  std::atomic<int> calls = 0;
  std::atomic<int64_t> last_active = monotonic_ns();

 private:
  Status serve(ServerContext* context, Right right,
               const std::function<void(const Call&)>& handle) {
    ++calls;
    const std::shared_ptr<void> leave(nullptr, [this](void*) {
      last_active = monotonic_ns();
      --calls;
    });
    const auto header = context->client_metadata().find("authorization");
    const std::string authorization =
        header == context->client_metadata().end()
            ? ""
            : std::string(header->second.data(), header->second.size());
    try {
      handle({access_.authorise(authorization, right), [context] { return context->IsCancelled(); },
              [&] { access_.authorise(authorization, right); }, authorization, context->peer()});
      return Status::OK;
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
};

GrpcServer::GrpcServer(Collector& collector, const Access& access, const std::string& address,
                       const TlsIdentity& tls)
    : implementation_(std::make_unique<Implementation>(collector, access)) {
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
}

GrpcServer::GrpcServer(Collector& collector, const Access& access)
    : implementation_(std::make_unique<Implementation>(collector, access)) {
  implementation_->server = implementation_->builder.BuildAndStart();
}

GrpcServer::~GrpcServer() {
  implementation_->server->Shutdown(std::chrono::system_clock::now() +
                                    std::chrono::milliseconds(200));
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
