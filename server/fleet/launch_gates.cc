#include "server/fleet/launch_gates.h"

#include <condition_variable>

namespace kernwire::server {
namespace {

constexpr int64_t kLookPeriod = 20 * kMillisecond;

}  // namespace

// Lets all who wait at this collector share one look at the catalogue.
struct LaunchGates::Gate {
  std::mutex mutex;
  std::condition_variable decided;
  std::optional<bool> is_open;
  int64_t looked_at = 0;
};

std::shared_ptr<LaunchGates::Gate> LaunchGates::gate_of(const std::string& launch) {
  const std::lock_guard lock(mutex_);
  std::erase_if(gates_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Gate> gate = gates_[launch].lock();
  if (!gate) gates_[launch] = gate = std::make_shared<Gate>();
  return gate;
}

bool LaunchGates::wait_for_all(const std::string& launch, const std::function<bool()>& give_up,
                               std::vector<std::string>& absent) {
  const std::shared_ptr<Gate> gate = gate_of(launch);
  std::unique_lock lock(gate->mutex);
  // Whoever has just come may be the last.
  gate->looked_at = 0;
  while (!gate->is_open) {
    if (give_up()) {
      absent = store_.withdraw_launch(launch);
    } else if (monotonic_ns() - gate->looked_at < kLookPeriod) {
      gate->decided.wait_until(
          lock, std::chrono::system_clock::now() + std::chrono::nanoseconds(kLookPeriod));
      continue;
    }
    gate->looked_at = monotonic_ns();
    if (!store_.catalogue().awaited_hosts(launch).empty()) continue;
    gate->is_open = store_.catalogue().find_source(launch).has_value();
    gate->decided.notify_all();
  }
  return *gate->is_open;
}

bool LaunchGates::pass(const std::string& launch, const std::function<bool()>& abandoned) {
  const int64_t deadline = monotonic_ns() + kLatestArrival;
  std::vector<std::string> absent;
  return wait_for_all(
      launch,
      [&] {
        if (abandoned()) throw Error(ErrorCode::kCancelled, "the caller has gone.");
        return monotonic_ns() > deadline;
      },
      absent);
}

}  // namespace kernwire::server
