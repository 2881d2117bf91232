#include "server/fleet/launch_gates.h"

namespace kernwire::server {

class LaunchGates::Gate {
 public:
  std::set<std::string> awaited;
  bool called_off = false;
  std::condition_variable decided;
};

std::shared_ptr<LaunchGates::Gate> LaunchGates::close(const std::string& launch,
                                                      std::set<std::string> sources) {
  const std::lock_guard lock(mutex_);
  std::erase_if(gates_, [](const auto& entry) { return entry.second.expired(); });
  auto gate = std::make_shared<Gate>();
  gate->awaited = std::move(sources);
  gates_[launch] = gate;
  return gate;
}

std::set<std::string> LaunchGates::wait_for_all(Gate& gate, const std::function<bool()>& give_up) {
  std::unique_lock lock(mutex_);
  while (!gate.awaited.empty() && !give_up())
    gate.decided.wait_until(lock, std::chrono::system_clock::now() + std::chrono::milliseconds(50));
  gate.called_off = !gate.awaited.empty();
  gate.decided.notify_all();
  return gate.awaited;
}

bool LaunchGates::pass(const std::string& launch, const std::string& source) {
  std::unique_lock lock(mutex_);
  const auto found = gates_.find(launch);
  const std::shared_ptr<Gate> gate = found == gates_.end() ? nullptr : found->second.lock();
  if (!gate) return true;
  if (!gate->called_off) gate->awaited.erase(source);
  if (gate->awaited.empty()) gate->decided.notify_all();
  gate->decided.wait(lock, [&] { return gate->called_off || gate->awaited.empty(); });
  return !gate->called_off;
}

}  // namespace kernwire::server
