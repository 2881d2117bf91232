#pragma once

#include "agent/health/monitor.h"

namespace kernwire::agent {

// Reads the health of all of a daemon's GPUs, and never blocks. Each round starts a new helper
// process, because a GPU can't be reset while NVML is open.
class HostWatch {
 public:
  HostWatch(const Inspector& inspector, v1::Agent host)
      : inspector_(inspector), host_(std::move(host)) {}

  // Call it often. Gives the host at the end of each round; a GPU that did not answer has no
  // health.
  const v1::Agent* tick(int64_t now);

 private:
  void begin_round(int64_t now);

  const Inspector& inspector_;
  v1::Agent host_;
  std::optional<HealthMonitor> monitor_;
  int64_t next_round_ = 0;
  std::optional<int64_t> deadline_;  // of the round in progress
};

}  // namespace kernwire::agent
