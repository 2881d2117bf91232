#include "common/launch/launchers.h"

#include <algorithm>
#include <tuple>

#include "common/launch/local_ranks.h"
#include "common/text/text.h"

namespace kernwire {
namespace {

using enum Launcher;

std::optional<int64_t> slurm_tasks(const Environment& environment) {
  const auto tasks = number_in(environment, "SLURM_STEP_NUM_TASKS", 1);
  return tasks ? tasks : number_in(environment, "SLURM_NTASKS", 1);
}

// The launchers that state a rank directly. The probe must report every variable that is read here.
std::vector<Launch> numbering_launches(const Ancestry& ancestry) {
  const Environment& environment = ancestry.environment();
  std::vector<Launch> launches;
  // The first of `marks` is the launcher's rank variable. The others change when it starts a job
  // inside another.
  const auto look_for = [&](Launcher launcher, std::initializer_list<std::string_view> marks,
                            std::optional<int64_t> size) {
    const auto rank = number_in(environment, *marks.begin());
    if (!rank) return;
    // A size that is not above the rank was left by another launcher.
    if (size <= rank) size.reset();
    launches.push_back({launcher, ancestry.depth_of(marks), rank, size});
  };
  const auto size_in = [&](std::string_view name) { return number_in(environment, name, 1); };

  if (environment.has("TORCHELASTIC_RUN_ID"))
    look_for(kTorchrun, {"RANK", "TORCHELASTIC_RUN_ID"}, size_in("WORLD_SIZE"));
  if (environment.has("CROSS_RANK"))
    look_for(kDeepSpeed, {"RANK", "CROSS_RANK"}, size_in("WORLD_SIZE"));
  look_for(kOpenMpi, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_FILE_LOCATION"},
           size_in("OMPI_COMM_WORLD_SIZE"));
  look_for(kPmi, {"PMI_RANK", "PMI_SIZE", "PMI_FD"}, size_in("PMI_SIZE"));
  look_for(kPmix, {"PMIX_RANK", "PMIX_NAMESPACE"}, std::nullopt);
  look_for(kSlurm, {"SLURM_PROCID", "SLURM_JOB_ID", "SLURM_STEP_ID"},
           slurm_step_of(environment).empty() ? std::nullopt : slurm_tasks(environment));
  look_for(kPlainRank, {"RANK"}, size_in("WORLD_SIZE"));
  return launches;
}

// Whether the launcher started only this task, so that its rank of 0 tells no processes apart.
bool is_lone(const Launch& launch) {
  if (launch.launcher == kSlurm) return launch.size.value_or(1) == 1;
  return launch.size == 1 && (launch.launcher == kOpenMpi || launch.launcher == kPmi);
}

bool is_inside(const Launch& a, const Launch& b) {
  return std::tuple(a.depth, is_lone(a), a.launcher) < std::tuple(b.depth, is_lone(b), b.launcher);
}

// Whether LOCAL_RANK and NODE_RANK are a new numbering inside `outer`. Often they are not: scripts
// copy the launcher's own numbers into them, to choose a GPU.
bool numbers_anew(const Environment& environment, const Launch& outer) {
  if (is_lone(outer)) return true;
  const auto node = number_in(environment, "NODE_RANK");
  if (!node) return false;
  // Kubeflow gives a pod its own place as RANK, but the whole job's size as WORLD_SIZE.
  if (outer.launcher == kPlainRank) return outer.rank == node || outer.rank == 0;
  const auto size = number_in(environment, "WORLD_SIZE", 1);
  return size && outer.size && size != outer.size;
}

}  // namespace

std::optional<int64_t> number_in(const Environment& environment, std::string_view name,
                                 int64_t least) {
  // So that sums and products of two of them can't overflow.
  constexpr int64_t kMost = INT32_MAX;
  const auto number = parse_integer(environment.get(name));
  return number >= least && number <= kMost ? number : std::nullopt;
}

std::string slurm_step_of(const Environment& environment) {
  const auto either = [&](const char* name, const char* older) {
    return environment.get(environment.has(name) ? name : older);
  };
  // The special steps have numbers just under 2^32.
  const auto step = parse_integer(either("SLURM_STEP_ID", "SLURM_STEPID"));
  const std::string job = either("SLURM_JOB_ID", "SLURM_JOBID");
  const bool is_shell =
      environment.has("SLURM_PTY_PORT") && slurm_tasks(environment).value_or(1) == 1;
  if (job.empty() || step < 0 || step > INT32_MAX || is_shell) return {};
  return job + "." + std::to_string(step.value_or(0));
}

std::vector<Launch> launches_of(const Ancestry& ancestry) {
  std::vector<Launch> launches = numbering_launches(ancestry);
  std::ranges::sort(launches, is_inside);
  if (!number_in(ancestry.environment(), "LOCAL_RANK")) return launches;
  const Launch local{.launcher = kLocalRank, .depth = ancestry.depth_of({"LOCAL_RANK"})};
  const bool is_innermost =
      launches.empty() || (is_inside(local, launches.front()) &&
                           numbers_anew(ancestry.environment(), launches.front()));
  if (!is_innermost) return launches;
  if (const auto numbered = launch_by_local_rank(ancestry))
    launches.insert(launches.begin(), *numbered);
  return launches;
}

Place Place::of(const Ancestry& ancestry) {
  const Environment& environment = ancestry.environment();
  const std::vector<Launch> launches = launches_of(ancestry);
  Place place;
  if (launches.empty()) {
    place.world_size = number_in(environment, "WORLD_SIZE", 1);
  } else {
    place.rank = launches.front().rank;
    place.first = launches.front().first;
    // PMIx gives no size, and a script may copy only the rank. Then the size comes from the next
    // launcher out.
    for (const Launch& launch : launches) {
      if (launch.rank != place.rank || (&launch != &launches.front() && is_lone(launch))) break;
      place.world_size = launch.size;
      if (launch.size || launch.launcher == kLocalRank) break;
    }
  }
  const auto node = number_in(environment, "NODE_RANK", 1);
  const bool awaits_local_rank = !environment.has("LOCAL_RANK") &&
                                 (launches.empty() || place.rank == node || is_lone(launches[0]));
  if (!place.rank || awaits_local_rank) place.open_from = node;
  return place;
}

bool Place::may_be_among(const RankList& ranks) const {
  if (!open_from) return ranks.contains(rank.value_or(0));
  return (rank && ranks.contains(*rank)) ||
         std::ranges::any_of(ranks.ranges(),
                             [&](const RankList::Range& each) { return each.last >= *open_from; });
}

}  // namespace kernwire
