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
  // On TCP, with TLS. Throws Error if it can't listen there.
  GrpcServer(Collector& collector, const Access& access, const std::string& address,
             const TlsIdentity& tls);
  // On no port: connections come from adopt().
  GrpcServer(Collector& collector, const Access& access);
  ~GrpcServer();

  int port() const;
  // Takes over a connected, non-blocking socket whose peer has been checked.
  void adopt(UniqueFd socket);
  // For how long no call has been in progress.
  int64_t idle_ns() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernwire::server
