#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/store/store.h"

namespace kernwire::server {

// An agent starts its program when the collector answers its upload. That answer waits here until
// all of a launch's agents have come, so they start together or not at all. The catalogue decides,
// so they may come to different collectors. Everything throws Error. Thread-safe.
class LaunchGates {
 public:
  // No launch waits longer for its agents.
  static constexpr int64_t kLongestWait = 45 * kSecond;
  // After this long, any collector may call the launch off. It is under the minute that an agent
  // waits for its answer.
  static constexpr int64_t kLatestArrival = kLongestWait + 5 * kSecond;

  explicit LaunchGates(Store& store) : store_(store) {}

  // Whether all have come. Once `give_up` says so, it calls the launch off, and names in `absent`
  // the agents that it was waiting for.
  bool wait_for_all(const std::string& launch, const std::function<bool()>& give_up,
                    std::vector<std::string>& absent);
  // Like wait_for_all(), for any caller but the launcher. It has its own deadline, since the
  // launcher may have died.
  bool pass(const std::string& launch, const std::function<bool()>& abandoned);

 private:
  struct Gate;

  std::shared_ptr<Gate> gate_of(const std::string& launch);

  Store& store_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Gate>> gates_;
};

}  // namespace kernwire::server
