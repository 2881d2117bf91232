// Jobs that are identified by their rendezvous address, as PyTorch's are. Only one job at a time
// can listen there, but a later job may use the same address.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/run/found_job.h"
#include "common/launch/launchers.h"

namespace kernwire::cli {

// The job that meets at MASTER_ADDR and MASTER_PORT. The caller fills in the task.
FoundJob job_at_master(const Environment& environment, const std::string& prefix,
                       bool is_on_one_host);

// For a run that was not started by a launcher as one of several tasks. Either its program starts
// one node's ranks, or a script or a pod's specification has made the run a rank.
std::optional<FoundJob> job_at_rendezvous(const Ancestry& ancestry,
                                          const std::vector<std::string>& argv);

}  // namespace kernwire::cli
