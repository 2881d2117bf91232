#include "common/rpc/connection.h"

#include <fmt/format.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "common/os/clock.h"
#include "common/os/unix_socket.h"
#include "common/rpc/all_signals_blocked.h"
#include "common/rpc/grpc_threads.h"
#include "common/rpc/token.h"
#include "common/text/text.h"

namespace kernwire {
namespace {

constexpr int64_t kHeadStart = 500 * kMillisecond;
constexpr int64_t kDialPatience = 3 * kSecond;
constexpr auto kDialTick = std::chrono::milliseconds(5);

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

struct Dial {
  size_t index = 0;
  std::shared_ptr<grpc::Channel> channel;
  grpc_connectivity_state state = GRPC_CHANNEL_IDLE;

  bool has_failed() const { return state == GRPC_CHANNEL_TRANSIENT_FAILURE; }
};

// Returns the first address that is ready. If none is, returns one whose first call will give the
// reason.
Dial dial_any(const std::vector<std::string>& addresses, const Token& token) {
  // It starts at random, which spreads a fleet over a pool.
  static std::atomic<size_t> rotation = std::random_device()();
  const size_t first = rotation++;
  const int64_t head_start = std::min(kHeadStart, kDialPatience / (std::ssize(addresses) + 1));
  const int64_t deadline = monotonic_ns() + kDialPatience;
  std::vector<Dial> dials;
  int64_t next_at = 0;
  do {
    if (dials.size() < addresses.size() &&
        (dials.empty() || dials.back().has_failed() || monotonic_ns() >= next_at)) {
      const size_t index = (first + dials.size()) % addresses.size();
      dials.push_back({index, tls_channel(addresses[index], token)});
      next_at = monotonic_ns() + head_start;
    }
    for (Dial& dial : dials) {
      if (dial.has_failed()) continue;
      // A channel makes progress in connecting only while a thread waits for it.
      if (const auto state = dial.channel->GetState(true); state != GRPC_CHANNEL_READY)
        dial.channel->WaitForStateChange(state, std::chrono::system_clock::now() + kDialTick);
      dial.state = dial.channel->GetState(false);
      if (dial.state != GRPC_CHANNEL_READY) continue;
      rotation = dial.index + 1;
      return dial;
    }
  } while (monotonic_ns() < deadline &&
           (dials.size() < addresses.size() || !std::ranges::all_of(dials, &Dial::has_failed)));
  // Prefer an address that is only slow, since it may yet answer. Always pick the same one, so that
  // the error stays the same and is logged once.
  return std::ranges::min(
      dials, {}, [](const Dial& dial) { return std::pair(dial.has_failed(), dial.index); });
}

Error other_version() {
  return {ErrorCode::kPrecondition,
          "the collector runs a Kernwire version that this program can't work with. Upgrade the "
          "older of the two; for the local collector, run `kernwire shutdown`."};
}

std::string unreachable_message(const std::vector<std::string>& addresses,
                                const std::string& address, const std::string& detail) {
  if (address.empty()) return "the connection to the local collector was lost (" + detail + ").";
  const bool is_stranger = detail.find("handshake") != std::string::npos ||
                           detail.find("Handshake") != std::string::npos;
  const std::string stranger =
      address + " is not the collector that issued this token: the TLS handshake failed";
  // gRPC's text ends with the cause.
  const size_t last = detail.rfind(": ");
  const std::string cause = last == std::string::npos ? detail : detail.substr(last + 2);
  if (addresses.size() > 1) {
    return fmt::format(
        "cannot reach the collectors at {} ({}). Check the addresses, and that kernwire-server "
        "runs there.",
        fmt::join(addresses, ", "), is_stranger ? stranger : address + ": " + cause);
  }
  if (is_stranger) return stranger + ". Check the address, or get a token from that collector.";
  return fmt::format(
      "cannot reach the collector at {} ({}). Check the address, and that kernwire-server runs "
      "there.",
      address, cause);
}

}  // namespace

Connection::Connection(const internal::Endpoint& endpoint)
    : addresses_(split(endpoint.address(), ',')) {
  start_grpc_threads();
  // gRPC may start more here.
  const AllSignalsBlocked blocked;
  if (addresses_.empty()) {
    stub_ = v1::Collector::NewStub(local_channel(endpoint.socket_path()));
    return;
  }
  const Token token = Token::parse(endpoint.token());
  authorization_ = "Bearer " + hex(token.secret);
  const Dial dial = addresses_.size() == 1 ? Dial{0, tls_channel(addresses_[0], token)}
                                           : dial_any(addresses_, token);
  address_ = addresses_[dial.index];
  if (dial.state == GRPC_CHANNEL_READY) alternatives_ = addresses_.size() - 1;
  stub_ = v1::Collector::NewStub(dial.channel);
}

std::unique_ptr<grpc::ClientContext> Connection::context(std::chrono::seconds timeout) const {
  auto context = std::make_unique<grpc::ClientContext>();
  context->AddMetadata(kProtocolKey, kProtocol);
  if (!authorization_.empty()) context->AddMetadata("authorization", authorization_);
  if (timeout.count() > 0) context->set_deadline(std::chrono::system_clock::now() + timeout);
  return context;
}

void Connection::check(const grpc::Status& status) const {
  if (status.ok()) return;
  const auto code = static_cast<ErrorCode>(status.error_code());
  // gRPC gives that code too, when it can't reach the collector, but never with details.
  const bool is_from_collector = !status.error_details().empty();
  if ((code == ErrorCode::kUnavailable && !is_from_collector) || code == ErrorCode::kCancelled) {
    throw Error(ErrorCode::kUnavailable,
                unreachable_message(addresses_, address_, status.error_message()));
  }
  if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) throw other_version();
  if (status.error_message() == "Server Threadpool Exhausted") {
    throw Error(code,
                "the collector cannot start a thread. Raise its `ulimit -u` and `ulimit -v`, or "
                "its container's limit on tasks.");
  }
  throw Error(code, status.error_message());
}

void Connection::check_protocol(const grpc::ClientContext& call) {
  const auto& metadata = call.GetServerInitialMetadata();
  const auto stated = metadata.find(kProtocolKey);
  if (stated == metadata.end() || stated->second != kProtocol) throw other_version();
}

v1::Identity Connection::identify() const {
  const auto call = context(std::chrono::seconds(60));
  v1::Identity identity;
  check(stub().WhoAmI(call.get(), {}, &identity));
  check_protocol(*call);
  return identity;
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
  if (stream_->Write(request) && stream_->Read(&reply)) {
    Connection::check_protocol(*context_);
    return reply;
  }
  const grpc::Status status = std::exchange(stream_, nullptr)->Finish();
  // A collector with another protocol may reject a request that is valid in ours.
  if (status.error_code() == grpc::INVALID_ARGUMENT) Connection::check_protocol(*context_);
  connection_.check(status);
  throw Error(ErrorCode::kUnavailable, "the collector ended the upload early.");
}

}  // namespace kernwire
