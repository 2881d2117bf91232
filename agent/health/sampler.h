#pragma once

#include <map>
#include <optional>

#include "agent/capture/recorder.h"
#include "agent/health/monitor.h"
#include "agent/health/neighbours.h"

namespace kernwire::agent {

// Records the health of each GPU on which a process that is being recorded has a context. It starts
// nothing before the first, and never waits. Not thread-safe.
class HealthSampler {
 public:
  HealthSampler(const Recorder& recorder, Outbox& outbox, const Inspector& inspector,
                const v1::SourceHeader& source, const Environment& environment);

  // Call it often. `now` is monotonic.
  void tick(int64_t now);
  void stop() { monitor_.reset(); }
  // The helper's pid, or 0. It is our child, but not one of the program's processes.
  pid_t helper() const { return monitor_ ? monitor_->pid() : 0; }

 private:
  struct Gpu {
    LaneKey lane;  // that of the GPU's first user, so that the GPU has only one set of curves
    int64_t users = 0;
    bool is_recorded = false;
    std::optional<UniqueFd> claim;
    int64_t strangers = 0;
  };

  std::vector<std::string> choose_gpus();
  void record(HealthReading& reading);
  void give_up(const std::string& reason);

  const Recorder& recorder_;
  Outbox& outbox_;
  const Inspector& inspector_;
  const Neighbours neighbours_;
  bool is_on_;
  int64_t next_look_ = 0;
  int64_t quiet_since_ = 0;
  std::optional<HealthMonitor> monitor_;
  std::map<std::string, Gpu> gpus_;  // by UUID
  std::map<std::string, Name> metrics_;
};

}  // namespace kernwire::agent
