#pragma once

#include <grpcpp/client_context.h>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "common/os/error.h"
#include "common/records/batch_codec.h"
#include "common/rpc/grpc_setup.h"
#include "common/rpc/upload_channel.h"
#include "common/values/address.h"
#include "kernwire/internal/foreground.pb.h"
#include "kernwire/v1/collector.grpc.pb.h"

namespace kernwire {

constexpr int kMaxRpcMessageBytes = kMaxBatchBytes + (8 << 20);
constexpr int kKeepaliveMilliseconds = 10'000;
// Both ends of a call put their protocol number in this metadata. A new field needs no new number,
// since a peer refuses fields that it does not know. Older peers, which state no number, dropped
// such fields instead.
constexpr const char* kProtocolKey = "kernwire-protocol";
constexpr const char* kProtocol = "2";

// A client of one collector. It does not reconnect: after kUnavailable, make a new one.
class Connection {
 public:
  // Connects to the first address that answers, starting after the one that this process used last.
  // Blocks for up to 3 s. Throws Error if the token is malformed, or no local collector listens.
  explicit Connection(const internal::Endpoint& endpoint);

  // The address in use. Empty for the local collector.
  const std::string& address() const { return address_; }
  // How many other addresses a new Connection might reach. 0 if no address answered this one.
  size_t alternatives() const { return alternatives_; }

  v1::Collector::Stub& stub() const { return *stub_; }
  // For one call, with our credentials. A timeout of zero means none.
  std::unique_ptr<grpc::ClientContext> context(std::chrono::seconds timeout = {}) const;
  // Throws an Error that names the cause, unless the status is OK.
  void check(const grpc::Status& status) const;
  // Throws Error unless the collector speaks our protocol. The call must have had a reply.
  static void check_protocol(const grpc::ClientContext& call);
  // Calls WhoAmI, and checks the protocol.
  v1::Identity identify() const;

  template <typename Request, typename Reply>
  Reply call(grpc::Status (v1::Collector::Stub::*method)(grpc::ClientContext*, const Request&,
                                                         Reply*),
             const Request& request) const {
    Reply reply;
    check((stub().*method)(context(std::chrono::seconds(60)).get(), request, &reply));
    return reply;
  }

  // Hands each reply of a streaming call to `consume`.
  template <typename Request, typename Reply, typename Consume>
  void stream(std::unique_ptr<grpc::ClientReader<Reply>> (v1::Collector::Stub::*method)(
                  grpc::ClientContext*, const Request&),
              const Request& request, const Consume& consume) const {
    const auto call_context = context();
    const auto reader = (stub().*method)(call_context.get(), request);
    for (Reply reply; reader->Read(&reply);) {
      check_protocol(*call_context);
      consume(reply);
    }
    check(reader->Finish());
  }

 private:
  std::vector<std::string> addresses_;
  std::string address_;
  size_t alternatives_ = 0;
  std::string authorization_;
  std::unique_ptr<v1::Collector::Stub> stub_;
};

class UploadStream final : public UploadChannel {
 public:
  explicit UploadStream(const Connection& connection);
  UploadStream(const UploadStream&) = delete;
  ~UploadStream() override;

  v1::UploadReply exchange(const v1::UploadRequest& request) override;
  void cancel() override { context_->TryCancel(); }

 private:
  const Connection& connection_;
  std::unique_ptr<grpc::ClientContext> context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::UploadRequest, v1::UploadReply>> stream_;
};

}  // namespace kernwire
