#pragma once

#include <memory>
#include <string>

#include "server/api/certificates.h"
#include "server/api/collector.h"

namespace kernwire::server {

// Serves a Collector over gRPC, and checks each call's token and role. The destructor ends every
// call, and waits for them.
class GrpcServer {
 public:
  static constexpr int64_t kDefaultMaxCalls = 4096;  // for each user; a job's task holds one

  // On TCP, with TLS, and with gRPC's health and reflection services. Throws Error if it can't
  // listen there.
  GrpcServer(Collector& collector, const Access& access, const std::string& address,
             const TlsIdentity& tls, int64_t max_calls = kDefaultMaxCalls);
  // On no port: connections come from adopt().
  GrpcServer(Collector& collector, const Access& access);
  ~GrpcServer();

  int port() const;
  // Takes over a connected, non-blocking socket whose peer has been checked.
  void adopt(UniqueFd socket);
  // How long it has been since a call was in progress.
  int64_t idle_ns() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernwire::server
