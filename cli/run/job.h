// How the tasks that a launcher starts recognise each other. docs/clusters.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/os/host.h"
#include "kernwire/v1/run.pb.h"

namespace kernwire::cli {

// Empty outside a job. `key` is the user's, and may be empty.
std::optional<v1::Job> find_job(const Environment& environment,
                                const std::vector<std::string>& argv, const std::string& key);

// Whether the job's tasks may be on other hosts, where our local collector can't serve them.
bool may_span_hosts(const Environment& environment, const std::vector<std::string>& argv);

// Every task of a job computes the same id, without talking to the others.
std::string session_id_of(const v1::Job& job);

}  // namespace kernwire::cli
