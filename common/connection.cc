#include "common/connection.h"

#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/security/credentials.h>

#include <csignal>

#include "common/text.h"
#include "common/token.h"
#include "common/unix_socket.h"

namespace kernwire {
namespace {

grpc::ChannelArguments channel_arguments() {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // A web proxy named in the environment would otherwise capture even loopback.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A new Connection must dial anew, and not wait out the back-off of the one before it.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

std::shared_ptr<grpc::Channel> local_channel(const std::string& socket_path) {
  // We connect the socket ourselves, to check who listens on it.
  UniqueFd socket = connect_to_own_socket(socket_path);
  if (!socket) throw Error(ErrorCode::kUnavailable, "the local collector is not running.");
  return grpc::CreateCustomInsecureChannelFromFd("local", socket.release(), channel_arguments());
}

std::shared_ptr<grpc::Channel> tls_channel(const std::string& address, const Token& token) {
  grpc::SslCredentialsOptions tls;
  tls.pem_root_certs = token.authority_pem();
  grpc::ChannelArguments arguments = channel_arguments();
  arguments.SetSslTargetNameOverride(kCollectorTlsName);
  return grpc::CreateCustomChannel("dns:///" + address, grpc::SslCredentials(tls), arguments);
}

std::string unreachable_message(const std::string& address, const std::string& detail) {
  if (address.empty()) return "the connection to the local collector was lost (" + detail + ").";
  if (detail.find("handshake") != std::string::npos ||
      detail.find("Handshake") != std::string::npos) {
    return fmt::format(
        "{} is not the collector that issued this token: the TLS handshake failed. Check the "
        "address, or get a token from that collector.",
        address);
  }
  // gRPC's text ends with the cause.
  const size_t last = detail.rfind(": ");
  return fmt::format(
      "cannot reach the collector at {} ({}). Check the address, and that kernwire-server runs "
      "there.",
      address, last == std::string::npos ? detail : detail.substr(last + 2));
}

}  // namespace

Connection::Connection(const internal::Endpoint& endpoint) : address_(endpoint.address()) {
  // gRPC starts its threads here. They must never take a signal that a SignalQueue waits for.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const std::shared_ptr<void> restore(
      nullptr, [&before](void*) { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  if (address_.empty()) {
    stub_ = v1::Collector::NewStub(local_channel(endpoint.socket_path()));
    return;
  }
  const Token token = Token::parse(endpoint.token());
  authorization_ = "Bearer " + hex(token.secret);
  stub_ = v1::Collector::NewStub(tls_channel(address_, token));
}

std::unique_ptr<grpc::ClientContext> Connection::context(std::chrono::seconds timeout) const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (!authorization_.empty()) context->AddMetadata("authorization", authorization_);
  if (timeout.count() > 0) context->set_deadline(std::chrono::system_clock::now() + timeout);
  return context;
}

void Connection::check(const grpc::Status& status) const {
  if (status.ok()) return;
  const auto code = static_cast<ErrorCode>(status.error_code());
  if (code == ErrorCode::kUnavailable || code == ErrorCode::kCancelled) {
    throw Error(ErrorCode::kUnavailable, unreachable_message(address_, status.error_message()));
  }
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) {
    throw Error(ErrorCode::kPrecondition,
                "the collector is too old for this request. Upgrade it; for the local one, run "
                "`kernwire shutdown`.");
  }
  throw Error(code, status.error_message());
}

UploadStream::UploadStream(const Connection& connection)
    : connection_(connection), context_(connection.context()) {}

UploadStream::~UploadStream() {
  if (!stream_) return;
  // Every request has had its reply, so nothing is in flight.
  context_->TryCancel();
  stream_->Finish();
}

v1::UploadReply UploadStream::exchange(const v1::UploadRequest& request) {
  // Opened here, because opening blocks, and cancel() must be able to end that too.
  if (!stream_) stream_ = connection_.stub().Upload(context_.get());
  v1::UploadReply reply;
  if (stream_->Write(request) && stream_->Read(&reply)) return reply;
  connection_.check(std::exchange(stream_, nullptr)->Finish());
  throw Error(ErrorCode::kUnavailable, "the collector ended the upload early.");
}

}  // namespace kernwire
