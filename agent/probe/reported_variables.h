#pragma once

#include <array>

namespace kernwire::probe {

// What the agent needs to find a rank and their number, a GPU's number and a libcupti, and to
// notice a wish for the legacy profiler's log.
constexpr std::array kReportedVariables = {"WORLD_SIZE",
                                           "OMPI_COMM_WORLD_SIZE",
                                           "RANK",
                                           "OMPI_COMM_WORLD_RANK",
                                           "PMIX_RANK",
                                           "PMI_RANK",
                                           "SLURM_PROCID",
                                           "CUDA_VISIBLE_DEVICES",
                                           "KERNWIRE_CUPTI",
                                           "VIRTUAL_ENV",
                                           "CONDA_PREFIX",
                                           "CUDA_HOME",
                                           "CUDA_PATH",
                                           "LD_LIBRARY_PATH",
                                           "CUDA_PROFILE",
                                           "COMPUTE_PROFILE",
                                           "CUDA_PROFILE_LOG",
                                           "COMPUTE_PROFILE_LOG",
                                           "CUDA_PROFILE_CSV",
                                           "COMPUTE_PROFILE_CSV",
                                           "CUDA_PROFILE_CONFIG",
                                           "COMPUTE_PROFILE_CONFIG"};

}  // namespace kernwire::probe
