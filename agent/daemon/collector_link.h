#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/daemon/credential.h"
#include "common/os/error.h"
#include "kernwire/internal/foreground.pb.h"
#include "kernwire/v1/collector.pb.h"

namespace kernwire::agent {

// Dials the collector and holds a stream open for launch requests, so that a GPU node needs no
// open port. It redials for as long as it lives, on a thread of its own.
class CollectorLink {
 public:
  // All are called on the link's thread.
  struct Listener {
    std::function<void(const internal::Endpoint&)> on_connected;  // with this host's own token
    std::function<void(const v1::Assignment&)> on_assignment;
    std::function<void(const Error&)> on_refused;  // the refusal is final: redialling stops
  };

  CollectorLink(Credential credential, v1::Agent agent, Listener listener);
  ~CollectorLink();

  // Sends the host's newest `gpus` when it can, and does not wait.
  void report_gpus(const v1::Agent& host);

 private:
  void run();
  grpc::ClientContext* new_call(const Connection& connection, std::chrono::seconds timeout);
  void attend();
  void send_reports(const Connection& connection);

  Credential credential_;
  const v1::Agent agent_;
  const Listener listener_;
  std::string last_failure_;
  std::chrono::milliseconds backoff_{0};

  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  std::shared_ptr<grpc::ClientContext> call_;
  std::condition_variable report_changed_;
  std::optional<v1::Agent> report_;  // not yet sent
  std::shared_ptr<grpc::ClientContext> report_call_;
  bool is_attending_ = false;
  std::thread thread_;
};

}  // namespace kernwire::agent
