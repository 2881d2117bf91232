#include "agent/daemon/collector_link.h"

#include "agent/daemon/peer_address.h"
#include "common/launch/agent_labels.h"
#include "common/os/log.h"
#include "common/rpc/connection.h"

namespace kernwire::agent {

using namespace std::chrono_literals;

CollectorLink::CollectorLink(Credential credential, v1::Agent agent, Listener listener)
    : credential_(std::move(credential)),
      agent_(std::move(agent)),
      listener_(std::move(listener)),
      thread_([this] { run(); }) {}

CollectorLink::~CollectorLink() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (call_) call_->TryCancel();
    stop_requested_.notify_all();
  }
  thread_.join();
}

void CollectorLink::report_gpus(const v1::Agent& host) {
  const std::lock_guard lock(mutex_);
  report_ = host;
  report_changed_.notify_all();
}

// A failed health report must not end the link, so errors are ignored.
void CollectorLink::send_reports(const Connection& connection) {
  for (;;) {
    std::unique_lock lock(mutex_);
    report_changed_.wait(lock, [this] { return report_ || !is_attending_; });
    if (!is_attending_) return;
    const v1::Agent report = *std::exchange(report_, std::nullopt);
    report_call_ = connection.context(10s);
    lock.unlock();
    v1::Empty reply;
    connection.stub().ReportGpus(report_call_.get(), report, &reply);
  }
}

grpc::ClientContext* CollectorLink::new_call(const Connection& connection,
                                             std::chrono::seconds timeout) {
  const std::lock_guard lock(mutex_);
  if (stopping_) throw Error(ErrorCode::kCancelled, "the agent is stopping.");
  call_ = connection.context(timeout);
  return call_.get();
}

void CollectorLink::attend() {
  const internal::Endpoint& collector =
      credential_.obtain([this](const Connection& used) { return new_call(used, 60s); });
  const Connection connection(collector);
  // Looked up each time, since the host may have got an address, or a new one, while we were
  // disconnected.
  v1::Agent attending = agent_;
  if (const std::string address = address_for_peers(collector.address()); !address.empty())
    attending.mutable_labels()->insert({kMasterAddressLabel, address});
  const auto stream = connection.stub().Attend(new_call(connection, 0s), attending);
  v1::Assignment assignment;
  if (stream->Read(&assignment)) {
    Connection::check_protocol(*call_);
    log_line("connected to " + connection.address() + " as " + agent_.name());
    last_failure_.clear();
    backoff_ = 0ms;
    listener_.on_connected(collector);
    is_attending_ = true;
    const std::jthread reporter([&] { send_reports(connection); });
    while (stream->Read(&assignment)) listener_.on_assignment(assignment);
    const std::lock_guard lock(mutex_);
    is_attending_ = false;
    if (report_call_) report_call_->TryCancel();
    report_changed_.notify_all();
  }
  connection.check(stream->Finish());
}

void CollectorLink::run() {
  for (;;) {
    std::string failure = "the collector is stopping.";
    try {
      attend();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnauthenticated || error.code() == ErrorCode::kDenied ||
          error.code() == ErrorCode::kInvalid) {
        return listener_.on_refused(Error(error.code(), error.what() + credential_.advice()));
      }
      failure = error.what();
    }
    std::unique_lock lock(mutex_);
    if (stopping_) return;
    if (std::exchange(last_failure_, failure) != failure) log_line(failure + " Trying again.");
    backoff_ = std::clamp(2 * backoff_, 100ms, 3000ms);
    stop_requested_.wait_until(lock, std::chrono::system_clock::now() + backoff_,
                               [this] { return stopping_; });
  }
}

}  // namespace kernwire::agent
