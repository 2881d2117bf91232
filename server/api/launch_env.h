// How the values of `--env` reach an agent without being stored.
#pragma once

#include "kernwire/v1/collector.pb.h"

namespace kernwire::server {

// Throws Error if the run has an entry that is not KEY=VALUE, or still lacks withheld values.
void check_env(const v1::RunSpec& run);

// Reduces a launch to what its session keeps. If that withholds --env values, its `id` becomes
// `first_source`, the key under which the user's own machine saved them.
void prepare_to_store(v1::LaunchRequest& launch, const std::string& first_source);

// Throws Error for an agent that speaks the previous protocol. Another collector of the pool may
// have accepted one.
void require_sealing_key(const v1::Agent& agent);

}  // namespace kernwire::server
