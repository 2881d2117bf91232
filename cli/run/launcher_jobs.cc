#include "cli/run/launcher_jobs.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/run/rendezvous.h"
#include "common/os/ids.h"
#include "common/os/process_facts.h"

namespace kernwire::cli {
namespace {

std::string first_set(const Environment& environment, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = environment.get(name); !value.empty()) return value;
  }
  return {};
}

// `salt` tells apart jobs that have the same id. It may be a secret, so it must not be shown.
FoundJob salted(const std::string& id, const std::string& salt) {
  return {.key = id + (salt.empty() ? "" : ":" + short_digest(salt)), .key_recurs = salt.empty()};
}

// In an ordinary allocation no variable says so, but the title of the step's daemon does, as in
// "slurmstepd: [12.0+1]".
bool is_heterogeneous_step(const Environment& environment) {
  constexpr int kMostAncestors = 100;
  pid_t pid = getppid();
  for (int step = 0; pid > 0 && step < kMostAncestors; ++step, pid = parent_of(pid)) {
    const std::string title = fmt::to_string(fmt::join(command_line_of(pid), " "));
    if (title.starts_with("slurmstepd") && title.find('+') != std::string::npos) return true;
  }
  return environment.has("SLURM_HET_SIZE");
}

std::optional<FoundJob> slurm_job(const Environment& environment) {
  const std::string step = slurm_step_of(environment);
  if (step.empty()) return std::nullopt;
  const auto restarts = number_in(environment, "SLURM_RESTART_COUNT", 1);
  // A rebuilt cluster counts its jobs from 1 again, and many clusters have the same name. So the
  // salt is srun's port, which the kernel chooses, and the start time, which Slurm gives from 23.02
  // on. A heterogeneous step gets no salt, since its parts differ in both.
  const std::string salt =
      is_heterogeneous_step(environment)
          ? ""
          : environment.get("SLURM_SRUN_COMM_PORT") + environment.get("SLURM_JOB_START_TIME");
  return salted(fmt::format("slurm:{}:{}{}", environment.get("SLURM_CLUSTER_NAME"), step,
                            restarts ? fmt::format(":{}", *restarts) : ""),
                salt);
}

// The process that set a launcher's variables, if we can see it.
std::optional<pid_t> daemon_of(const Ancestry& ancestry, const Launch& launch) {
  if (launch.depth + 1 >= ancestry.levels().size()) return std::nullopt;
  return ancestry.levels()[launch.depth + 1].pid;
}

// MPICH's mpiexec tells its ranks nothing of the job, but tells each host's proxy where to call it.
std::string hydra_address(pid_t proxy) {
  const std::vector<std::string> words = command_line_of(proxy);
  const auto value_of = [&](const char* flag) {
    const auto word = std::ranges::find(words, flag);
    return words.end() - word < 2 ? "" : word[1];
  };
  const std::string address = value_of("--control-port");
  return address.empty() ? "" : address + ":" + value_of("--pgid");
}

// Without a job id, we can only group the processes that one daemon has started in the same way.
// Empty if a script has only copied the numbers of a Slurm step.
std::optional<FoundJob> job_of_one_daemon(const Ancestry& ancestry, const Launch& launch,
                                          const std::vector<std::string>& argv) {
  const bool is_of_slurm = std::ranges::any_of(launches_of(ancestry), [&](const Launch& other) {
    return other.launcher == Launcher::kSlurm && other.size > 1 && other.rank == launch.rank &&
           other.size == launch.size;
  });
  if (is_of_slurm) return std::nullopt;
  const pid_t pid = daemon_of(ancestry, launch).value_or(getpid());
  return FoundJob{
      .key = fmt::format("mpi:{}:{}:{}", host_name(), pid,
                         short_digest(fmt::format("{} {} {} {}", boot_id(), start_time_of(pid),
                                                  launch.size.value_or(0), fmt::join(argv, " "))))};
}

std::optional<FoundJob> mpi_job(const Ancestry& ancestry, const Launch& launch,
                                const std::vector<std::string>& argv) {
  const Environment& environment = ancestry.environment();
  const auto daemon = daemon_of(ancestry, launch);
  if (launch.launcher == Launcher::kOpenMpi) {
    // Up to version 4, the id has only 16 bits of its own.
    const std::string id = first_set(environment, {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"});
    if (id.empty()) return job_of_one_daemon(ancestry, launch, argv);
    return salted("mpi:" + id, environment.get("OMPI_MCA_orte_precondition_transports"));
  }
  std::string id = daemon ? hydra_address(*daemon) : "";
  if (id.empty()) id = environment.get("I_MPI_HYDRA_UUID");
  if (!id.empty()) return FoundJob{.key = "mpi:" + id};
  // srun speaks PMI and PMIx itself, with ids that are only its job's and step's.
  if (ancestry.depth_of({"SLURM_PROCID", "SLURM_JOB_ID", "SLURM_STEP_ID"}) == launch.depth &&
      number_in(environment, "SLURM_PROCID") == launch.rank && slurm_job(environment)) {
    return std::nullopt;
  }
  // An id that was set further out is another job's.
  for (const char* name : {"PMIX_NAMESPACE", "PMI_JOBID", "PALS_APID", "FLUX_JOB_ID"}) {
    if (environment.has(name) && ancestry.depth_of({name}) <= launch.depth)
      return FoundJob{.key = "mpi:" + environment.get(name)};
  }
  return job_of_one_daemon(ancestry, launch, argv);
}

FoundJob torchrun_job(const Environment& environment) {
  const bool is_on_one_host = environment.get("LOCAL_WORLD_SIZE") == environment.get("WORLD_SIZE");
  FoundJob job = job_at_master(environment, "torchrun:" + environment.get("TORCHELASTIC_RUN_ID"),
                               is_on_one_host);
  // Each host counts only the restarts that its own workers caused. So with several hosts, the
  // collector has to tell one attempt from the next.
  if (const auto restarts = number_in(environment, "TORCHELASTIC_RESTART_COUNT", 1);
      restarts && is_on_one_host) {
    job.key += fmt::format(":{}", *restarts);
  }
  return job;
}

}  // namespace

std::optional<FoundJob> job_of_launch(const Ancestry& ancestry, const Launch& launch,
                                      const std::vector<std::string>& argv) {
  const Environment& environment = ancestry.environment();
  std::optional<FoundJob> job;
  switch (launch.launcher) {
    using enum Launcher;
    case kTorchrun:
      job = torchrun_job(environment);
      break;
    case kDeepSpeed:
      job = job_at_master(environment, "deepspeed", environment.get("CROSS_SIZE") == "1");
      break;
    case kOpenMpi:
    case kPmi:
    case kPmix:
      job = mpi_job(ancestry, launch, argv);
      break;
    case kSlurm:
      job = slurm_job(environment);
      break;
    case kPlainRank:
    case kLocalRank:
      break;
  }
  if (!job) return std::nullopt;
  job->task = launch.rank.value_or(0);
  job->tasks = launch.size.value_or(0);
  return job;
}

}  // namespace kernwire::cli
