// The values given with `--env` are often secrets, so what is stored has only their names.
#pragma once

#include <array>
#include <string>

#include "kernwire/v1/run.pb.h"

namespace kernwire {

// These variables are stored with their values: they affect performance or identify a job, and hold
// no secrets.
inline constexpr std::array kKeptVariables = {
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",   "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING", "NCCL_ALGO",
    "NCCL_PROTO",           "OMP_NUM_THREADS",     "PYTORCH_CUDA_ALLOC_CONF",
    "SLURM_JOB_ID",         "WORLD_SIZE"};

// Whether `env` sets anything but kKeptVariables.
bool has_env_to_withhold(const v1::RunSpec& run);

// Takes those entries out of `env`, and puts their names in `withheld_env`.
void withhold_env(v1::RunSpec& run);

}  // namespace kernwire
