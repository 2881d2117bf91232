#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/host/inspector.h"

namespace kernwire::agent {

struct HealthReading {
  // Empty if the line is not a reading.
  static std::optional<HealthReading> parse(std::string_view line);

  std::string uuid;
  int64_t time = 0;
  std::map<std::string, double> values;  // named as in the table `samples`
  // The processes with a context on the GPU; in a container, these may be the host's pids.
  std::optional<std::vector<pid_t>> pids;
};

// Reads NVML through a kernwire-helper, since NVML can hang or crash. Nothing here waits for the
// helper. Use it on the thread that reaps children.
class HealthMonitor {
 public:
  // With a period of 0, it reads each GPU once and ends.
  HealthMonitor(const Inspector& inspector, int64_t period_ns);
  HealthMonitor(const HealthMonitor&) = delete;
  ~HealthMonitor() { stop(); }

  // Replaces the list of GPUs to watch.
  void watch(const std::vector<std::string>& uuids);
  std::vector<HealthReading> take_readings();
  // A helper that is stuck in the driver may outlast this. has_ended() tells.
  void stop();

  // As of the last take_readings().
  bool has_ended() const { return pid_ == 0; }
  pid_t pid() const { return pid_; }
  // Why NVML could not be started, if that is known.
  const std::string& failure() const { return failure_; }

 private:
  pid_t pid_ = 0;
  UniqueFd socket_;
  std::string watched_;
  std::string unread_;
  std::string failure_;
};

}  // namespace kernwire::agent
