// CUDA_PROFILE and the legacy profiler's other variables.
#pragma once

#include <string>

#include "common/os/host.h"
#include "kernwire/v1/run.pb.h"

namespace kernwire::cli {

struct LegacyChoices {
  std::string config_file;  // of --legacy-config
  bool runs_here = true;
  bool is_strict = false;
};

// Adds to the run what the variables or the configuration file ask for: the log, counters, and a
// capture range. The run's --env variables override the environment's. What it can't use is printed
// as a warning, and throws only with --legacy-config or --strict.
void add_legacy_log(v1::RunSpec& run, const Environment& environment, const LegacyChoices& choices);

bool asks_for_legacy_log(const Environment& environment);

}  // namespace kernwire::cli
