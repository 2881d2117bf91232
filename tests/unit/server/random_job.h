// A made-up job that does a little of everything, in the batches that its agents would send.
#pragma once

#include <vector>

#include "kernwire/v1/batch.pb.h"

namespace kernwire::server {

// For each source, its batches. Some records come several batches late. The seed chooses what else
// the job has: pauses, lost records, a shared GPU, and so on.
std::vector<std::vector<v1::Batch>> random_job(uint64_t seed, int batches);

}  // namespace kernwire::server
