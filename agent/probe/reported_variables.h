#pragma once

#include <array>

namespace kernwire::probe {

// What the agent needs to know of a process's environment.
constexpr std::array kReportedVariables = {
    // For its rank and world size: every variable that common/launch/launchers.cc and
    // local_ranks.cc read.
    "RANK", "WORLD_SIZE", "LOCAL_RANK", "NODE_RANK", "PET_NNODES", "TORCHELASTIC_RUN_ID",
    "TORCHELASTIC_RESTART_COUNT", "CROSS_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
    "OMPI_FILE_LOCATION", "PMI_RANK", "PMI_SIZE", "PMI_FD", "PMIX_RANK", "PMIX_NAMESPACE",
    "SLURM_PROCID", "SLURM_JOB_ID", "SLURM_JOBID", "SLURM_STEP_ID", "SLURM_STEPID",
    "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_NNODES", "SLURM_PTY_PORT",
    // For a GPU's number and a libcupti.
    "CUDA_VISIBLE_DEVICES", "KERNWIRE_CUPTI", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME",
    "CUDA_PATH", "LD_LIBRARY_PATH", "PATH",
    // To notice that the process asks for the legacy profiler's log.
    "CUDA_PROFILE", "COMPUTE_PROFILE", "CUDA_PROFILE_LOG", "COMPUTE_PROFILE_LOG",
    "CUDA_PROFILE_CSV", "COMPUTE_PROFILE_CSV", "CUDA_PROFILE_CONFIG", "COMPUTE_PROFILE_CONFIG"};

}  // namespace kernwire::probe
