#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernwire/v1/run.pb.h"

namespace kernwire::agent {

// What this host lets a collector's users do. An empty list limits nothing.
struct LaunchPolicy {
  // These two go into the agent's description, which launch_refusal() reads.
  std::vector<std::string> users;
  bool programs_can_read_token = true;

  std::vector<std::string> programs;  // absolute paths
  std::map<std::string, std::string> variables;
  std::string directory;

  // Throws UsageError.
  void check() const;
  // Applies this host's settings to the run. Returns why it is refused, or empty if it may run.
  std::string apply(v1::RunSpec& run) const;
};

// The message that refuses a run with an unknown field. `field` is from find_unknown_field().
std::string unknown_option_refusal(const std::string& field, const std::string& host);

}  // namespace kernwire::agent
