#pragma once

#include <map>
#include <string>

#include "agent/host/launch_policy.h"
#include "common/os/host.h"
#include "kernwire/internal/foreground.pb.h"

namespace kernwire::agent {

struct DaemonSettings {
  internal::Endpoint collector;  // with the token that the agent was started with
  fs::path state;                // the folder that keeps this host's own token
  std::string name;
  std::map<std::string, std::string> labels;
  std::string user;
  fs::path spool;
  int64_t spool_bytes = 0;
  Environment environment;  // what programs inherit
  LaunchPolicy policy;
};

// Takes launch requests until SIGTERM or SIGINT. Each run gets a foreground agent of its own,
// which outlives the daemon, so a restart disturbs no run. Throws Error if the collector refuses
// our token.
void run_daemon(const DaemonSettings& settings);

}  // namespace kernwire::agent
