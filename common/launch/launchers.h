// The one rule for a process's rank: the innermost launcher wins. docs/clusters.md explains it.
#pragma once

#include <optional>
#include <vector>

#include "common/os/ancestry.h"
#include "common/values/rank_list.h"

namespace kernwire {

// If two launchers' variables appear at the same level of the ancestry, the one listed first here
// is the inner one. srun and MPI pass on the RANK of whoever called them, and MPI starts its
// daemons through Slurm.
enum class Launcher {
  kTorchrun,
  kDeepSpeed,
  kOpenMpi,
  kPmi,  // MPICH and its kin
  kPmix,
  kSlurm,
  kPlainRank,  // anything else that sets RANK: a script, Kubeflow, or a run on several agents
  kLocalRank,  // Lightning, which sets LOCAL_RANK and NODE_RANK
};

// What one launcher told a process.
struct Launch {
  Launcher launcher = Launcher::kPlainRank;
  size_t depth = 0;             // in the ancestry
  std::optional<int64_t> rank;  // unknown only under kLocalRank
  std::optional<int64_t> size;
  // Lightning's first process on a node starts the others, and may have used CUDA before it knew
  // its own rank. This holds that process's pid and its true rank.
  struct First {
    pid_t pid;
    int64_t rank;
  };
  std::optional<First> first;
};

// Every launcher above a process, the innermost first.
std::vector<Launch> launches_of(const Ancestry& ancestry);

// A process's place in its job, as its innermost launcher gives it.
struct Place {
  static Place of(const Ancestry& ancestry);

  // Whether the process has one of these ranks, or may turn out to. With no rank, it counts as 0.
  bool may_be_among(const RankList& ranks) const;

  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  std::optional<Launch::First> first;
  // Set to its NODE_RANK if Lightning may still give it another rank. That rank will be at least
  // this.
  std::optional<int64_t> open_from;
};

// "JOB.STEP". It is empty for a batch script, which has no step, and for a shell from `srun --pty`
// or `salloc`, which runs many commands in one step.
std::string slurm_step_of(const Environment& environment);

// A variable's value, if that is a whole number of at least `least`.
std::optional<int64_t> number_in(const Environment& environment, std::string_view name,
                                 int64_t least = 0);

}  // namespace kernwire
