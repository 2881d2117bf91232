#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace kernwire::server {

// An agent starts its program when the collector answers its upload. That answer waits here until
// all of a launch's agents have come, so they start together or not at all. Thread-safe.
class LaunchGates {
 public:
  class Gate;

  // Until the result goes, it holds back these sources.
  std::shared_ptr<Gate> close(const std::string& launch, std::set<std::string> sources);
  // Decides for good. Returns the sources that have not come; with none, the gate is open.
  std::set<std::string> wait_for_all(Gate& gate, const std::function<bool()>& give_up);
  // False if the launch is called off. An empty source only watches.
  bool pass(const std::string& launch, const std::string& source);

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Gate>> gates_;
};

}  // namespace kernwire::server
