#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernwire/v1/run.pb.h"

namespace kernwire::agent {

// What this host lets a collector's users do. An empty list limits nothing.
struct LaunchPolicy {
  std::vector<std::string> users;
  std::vector<std::string> programs;  // absolute paths
  std::map<std::string, std::string> variables;
  std::string directory;

  // Throws UsageError.
  void check() const;
  // Gives the run this host's settings. Returns why it may not run, if it may not.
  std::string apply(const std::string& user, v1::RunSpec& run) const;
};

}  // namespace kernwire::agent
