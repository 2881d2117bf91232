#include "agent/daemon/daemon.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "agent/daemon/collector_link.h"
#include "agent/health/host_watch.h"
#include "agent/host/inspector.h"
#include "common/crypto/sealed_env.h"
#include "common/launch/foreground_agent.h"
#include "common/launch/launch_rights.h"
#include "common/launch/run_spec.h"
#include "common/os/clock.h"
#include "common/os/ids.h"
#include "common/os/log.h"
#include "common/os/signals.h"
#include "common/records/unknown_fields.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using Descriptor = asio::posix::stream_descriptor;

constexpr auto kRecoveryPeriod = std::chrono::seconds(15);
constexpr auto kHealthTick = std::chrono::milliseconds(250);

v1::Agent describe_host(const DaemonSettings& settings, const Inspector& inspector) {
  v1::Agent agent;
  agent.set_name(settings.name);
  agent.set_host(host_name());
  agent.set_version(std::string(version()));
  agent.mutable_labels()->insert(settings.labels.begin(), settings.labels.end());
  for (const std::string& user : settings.policy.users) agent.add_allowed_users(valid_utf8(user));
  agent.set_programs_can_read_token(settings.policy.programs_can_read_token);
  for (v1::Gpu& gpu : inspector.list_gpus()) *agent.add_gpus() = std::move(gpu);
  return agent;
}

class Daemon {
 public:
  explicit Daemon(const DaemonSettings& settings) : settings_(settings) {}
  void run();

 private:
  internal::Plan base_plan() const;
  std::string refusal_of(const v1::Assignment& assignment, v1::RunSpec& run) const;
  void launch(const v1::Assignment& assignment);
  void recover_spools();
  asio::awaitable<void> follow(internal::Plan plan);
  asio::awaitable<void> keep_recovering();
  asio::awaitable<void> watch_signals();
  asio::awaitable<void> watch_health(v1::Agent host, CollectorLink& link);

  const DaemonSettings& settings_;
  const Inspector inspector_{
      installed_file("lib/kernwire/kernwire-helper"), settings_.environment, {}};
  const SealingKey sealing_key_;
  SignalQueue signals_{SIGCHLD, SIGTERM, SIGINT};
  asio::io_context loop_;
  v1::Agent host_;
  std::optional<internal::Endpoint> collector_;  // with this host's own token, once connected
  bool recovering_ = false;
  bool recovery_is_due_ = false;
};

internal::Plan Daemon::base_plan() const {
  internal::Plan plan;
  *plan.mutable_collector() = collector_.value();
  plan.set_spool_root(settings_.spool);
  plan.set_spool_bytes(settings_.spool_bytes);
  plan.set_detached(true);
  return plan;
}

// Gives the run this host's settings. Empty if it may run.
std::string Daemon::refusal_of(const v1::Assignment& assignment, v1::RunSpec& run) const {
  if (const auto refusal = launch_refusal(host_, assignment.user(), assignment.from_admin()))
    return "The run was not started: " + *refusal;
  if (const auto unknown = find_unknown_field(assignment))
    return unknown_option_refusal(*unknown, settings_.name);
  return settings_.policy.apply(run);
}

void Daemon::launch(const v1::Assignment& assignment) {
  if (!is_session_id(assignment.session()) || !is_source_id(assignment.source())) {
    return log_line("ignored a launch request with a malformed id");
  }
  internal::Plan plan = base_plan();
  plan.set_session(assignment.session());
  plan.set_source(assignment.source());
  *plan.mutable_run() = assignment.run();
  try {
    *plan.mutable_run() = sealing_key_.open(assignment);
    plan.set_refusal(valid_utf8(refusal_of(assignment, *plan.mutable_run())));
  } catch (const Error& error) {
    plan.set_refusal(error.what());
  }
  Environment inherited = settings_.environment;
  for (const auto& [name, value] : settings_.policy.variables) inherited.set(name, value);
  for (const std::string& entry : inherited.entries()) plan.add_environment(entry);
  plan.set_host(settings_.name);
  plan.set_user(settings_.user);
  plan.set_assigned(true);
  log_line(fmt::format("session {}: {} for {}: {}", plan.session(),
                       plan.refusal().empty() ? "running" : "refused", assignment.user(),
                       shell_join(plan.run().argv())));
  asio::co_spawn(loop_, follow(std::move(plan)), asio::detached);
}

void Daemon::recover_spools() {
  recovery_is_due_ = recovering_;
  if (recovering_ || !collector_ || list_directory(settings_.spool).empty()) return;
  recovering_ = true;
  internal::Plan plan = base_plan();
  plan.mutable_recovery();
  asio::co_spawn(loop_, follow(std::move(plan)), asio::detached);
}

asio::awaitable<void> Daemon::follow(internal::Plan plan) {
  const std::string subject = plan.assigned() ? "session " + plan.session() : "recovery";
  bool delivered = false;
  try {
    if (plan.assigned() && plan.refusal().empty()) check_run(plan.run());
    ForegroundAgent agent(plan, settings_.environment);
    Descriptor socket(loop_, fcntl(agent.socket(), F_DUPFD_CLOEXEC, 0));
    for (;;) {
      co_await socket.async_wait(Descriptor::wait_read, use_awaitable);
      pollfd readable{agent.socket(), POLLIN, 0};
      if (poll(&readable, 1, 0) <= 0) continue;
      const auto event = agent.next_event();
      if (!event) break;
      if (event->has_message()) log_line(subject + ": " + event->message());
      if (!event->has_outcome() || !plan.assigned()) continue;
      delivered = event->outcome().uploaded();
      log_line(fmt::format("{}: ended with status {}", subject, event->outcome().exit_code()));
    }
  } catch (const Error& error) {
    log_line(subject + ": " + error.what());
  }
  if (!plan.assigned()) recovering_ = false;
  if (plan.assigned() ? !delivered : recovery_is_due_) recover_spools();
}

// Delivers the spools that a full or unreachable collector did not take, and those of runs that an
// earlier daemon started.
asio::awaitable<void> Daemon::keep_recovering() {
  for (asio::steady_timer timer(loop_);;) {
    timer.expires_after(kRecoveryPeriod);
    co_await timer.async_wait(use_awaitable);
    recover_spools();
  }
}

asio::awaitable<void> Daemon::watch_signals() {
  Descriptor signals(loop_, fcntl(signals_.fd(), F_DUPFD_CLOEXEC, 0));
  for (;;) {
    while (const auto signal = signals_.next()) {
      if (signal->number != SIGCHLD) loop_.stop();
    }
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    co_await signals.async_wait(Descriptor::wait_read, use_awaitable);
  }
}

asio::awaitable<void> Daemon::watch_health(v1::Agent host, CollectorLink& link) {
  HostWatch watch(inspector_, std::move(host));
  for (asio::steady_timer timer(loop_);;) {
    if (const v1::Agent* newest = watch.tick(monotonic_ns())) link.report_gpus(*newest);
    timer.expires_after(kHealthTick);
    co_await timer.async_wait(use_awaitable);
  }
}

void Daemon::run() {
  host_ = describe_host(settings_, inspector_);
  host_.set_sealing_key(sealing_key_.public_half());
  log_line("who may launch here: " + who_may_launch(host_) +
           (host_.programs_can_read_token() ? ", since programs can read the agent's token" : ""));
  CollectorLink link(
      Credential(settings_.collector, settings_.name, settings_.state), host_,
      {.on_connected =
           [this](const internal::Endpoint& collector) {
             asio::post(loop_, [this, collector] {
               collector_ = collector;
               recover_spools();
             });
           },
       .on_assignment =
           [this](const v1::Assignment& assignment) {
             asio::post(loop_, [this, assignment] { launch(assignment); });
           },
       .on_refused =
           [this](const Error& error) { asio::post(loop_, [error] { throw Error(error); }); }});
  asio::co_spawn(loop_, watch_signals(), asio::detached);
  asio::co_spawn(loop_, keep_recovering(), asio::detached);
  if (settings_.environment.get("KERNWIRE_HEALTH") != "0") {
    asio::co_spawn(loop_, watch_health(host_, link), asio::detached);
  }
  loop_.run();
  log_line("stopping; runs in progress go on");
}

}  // namespace

void run_daemon(const DaemonSettings& settings) {
  Daemon(settings).run();
}

}  // namespace kernwire::agent
