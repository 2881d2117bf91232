// Who else is on this host: the other tasks of a run's job, and processes that are no part of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/os/files.h"

namespace kernwire::agent {

// Whether our pids are those of the host, which the GPU driver reports.
bool has_host_pids();

// Tasks find each other by the names of abstract sockets. The sockets carry no data, and vanish
// when their process ends.
class Neighbours {
 public:
  // `job` is the same for all tasks of a job on this host, and empty for a run that is alone.
  Neighbours(const std::string& job, bool has_host_pids);

  // Only one task at a time holds a GPU's claim. Empty while another does.
  std::optional<UniqueFd> claim(const std::string& uuid) const;

  // How many of a GPU's `pids` are outside the run and its job; empty if that can't be told.
  // `known` is how many of our processes are known to use it, and `knows_all` says that no other
  // can.
  std::optional<int64_t> count_strangers(const std::vector<pid_t>& pids, int64_t known,
                                         bool knows_all) const;

 private:
  bool is_of_the_job(pid_t pid) const;

  std::string prefix_;
  bool has_host_pids_;
  std::optional<UniqueFd> presence_;
};

}  // namespace kernwire::agent
