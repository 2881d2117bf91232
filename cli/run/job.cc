#include "cli/run/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/ids.h"
#include "common/sha256.h"
#include "common/text.h"

namespace kernwire::cli {
namespace {

using Words = std::vector<std::string>;

std::string first_set(const Environment& environment, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = environment.get(name); !value.empty()) return value;
  }
  return {};
}

v1::Job job_of(const std::string& key, const std::string& task, const std::string& tasks,
               bool key_recurs = false) {
  constexpr size_t kMostKeyBytes = 512;
  v1::Job job;
  job.set_key(valid_utf8(key.substr(0, kMostKeyBytes)));
  job.set_task(std::max<int64_t>(0, parse_integer(task).value_or(0)));
  job.set_tasks(std::max<int64_t>(0, parse_integer(tasks).value_or(0)));
  job.set_key_recurs(key_recurs);
  return job;
}

// A batch script has no step, and a shell from `srun --pty` or `salloc` runs many commands in one.
std::optional<v1::Job> slurm_step(const Environment& environment) {
  constexpr int64_t kFirstSpecialStep = 0xFFFFFFF0;
  const std::string job = first_set(environment, {"SLURM_JOB_ID", "SLURM_JOBID"});
  const auto step = parse_integer(first_set(environment, {"SLURM_STEP_ID", "SLURM_STEPID"}));
  const std::string tasks = first_set(environment, {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"});
  const bool is_shell = environment.has("SLURM_PTY_PORT") && parse_integer(tasks).value_or(1) == 1;
  if (job.empty() || !step || *step < 0 || *step >= kFirstSpecialStep || is_shell)
    return std::nullopt;
  const int64_t restarts = parse_integer(environment.get("SLURM_RESTART_COUNT")).value_or(0);
  return job_of(fmt::format("slurm:{}:{}.{}{}", environment.get("SLURM_CLUSTER_NAME"), job, *step,
                            restarts > 0 ? fmt::format(":{}", restarts) : ""),
                environment.get("SLURM_PROCID"), tasks);
}

std::optional<v1::Job> open_mpi_job(const Environment& environment) {
  const std::string id = first_set(environment, {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"});
  if (id.empty() || !environment.has("OMPI_COMM_WORLD_RANK")) return std::nullopt;
  // The id has only 16 bits of its own. This value is random for each job, and not for showing.
  const std::string salt = environment.get("OMPI_MCA_orte_precondition_transports");
  return job_of("mpi:" + id + (salt.empty() ? "" : ":" + short_digest(salt)),
                environment.get("OMPI_COMM_WORLD_RANK"), environment.get("OMPI_COMM_WORLD_SIZE"),
                salt.empty());
}

// Others give their ranks no id of the job, but start the same command in each.
std::optional<v1::Job> other_mpi_job(const Environment& environment, const Words& argv) {
  const std::string rank =
      first_set(environment, {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"});
  if (rank.empty()) return std::nullopt;
  const std::string size = first_set(environment, {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"});
  const std::string id = first_set(environment, {"PMIX_NAMESPACE", "PMI_JOBID"});
  return job_of(
      "mpi:" + (id.empty() ? short_digest(size + " " + (argv.empty() ? "" : argv.front())) : id),
      rank, size, true);
}

std::optional<v1::Job> torchrun_worker(const Environment& environment) {
  if (!environment.has("TORCHELASTIC_RUN_ID")) return std::nullopt;
  // A job of one host meets at localhost, as those of all other hosts do.
  const bool is_on_one_host = environment.get("LOCAL_WORLD_SIZE") == environment.get("WORLD_SIZE");
  return job_of(fmt::format("torchrun:{}:{}:{}", environment.get("TORCHELASTIC_RUN_ID"),
                            is_on_one_host ? host_name() : environment.get("MASTER_ADDR"),
                            environment.get("MASTER_PORT")),
                environment.get("RANK"), environment.get("WORLD_SIZE"), true);
}

// The program is torchrun itself, and one of several that meet at an address.
std::optional<v1::Job> torchrun_node(const Words& argv) {
  auto word = std::ranges::find_if(argv, [](const std::string& each) {
    return fs::path(each).filename() == "torchrun" || each == "torch.distributed.run";
  });
  if (word == argv.end()) return std::nullopt;
  std::map<std::string, std::string> flags;
  while (++word != argv.end()) {
    if (!word->starts_with("--")) continue;
    std::string name = word->substr(0, word->find('='));
    const bool joined = name.size() < word->size();
    const std::string value = joined                   ? word->substr(name.size() + 1)
                              : word + 1 != argv.end() ? word[1]
                                                       : "";
    std::ranges::replace(name, '_', '-');
    flags.try_emplace(name, value);
  }
  if (flags["--nnodes"].empty() || flags["--nnodes"] == "1" || flags["--nnodes"] == "1:1")
    return std::nullopt;
  const std::string& endpoint = flags["--rdzv-endpoint"];
  return job_of(fmt::format("torchrun:{}:{}", flags["--rdzv-id"],
                            endpoint.empty() ? flags["--master-addr"] + ":" + flags["--master-port"]
                                             : endpoint),
                flags["--node-rank"], flags["--nnodes"], true);
}

std::optional<v1::Job> first_of(std::initializer_list<std::optional<v1::Job>> jobs) {
  for (const auto& job : jobs) {
    if (job) return job;
  }
  return std::nullopt;
}

}  // namespace

std::optional<v1::Job> find_job(const Environment& environment, const Words& argv,
                                const std::string& key) {
  const auto slurm = slurm_step(environment);
  const auto open_mpi = open_mpi_job(environment);
  const auto other_mpi = other_mpi_job(environment, argv);
  const auto worker = torchrun_worker(environment);
  const auto node = torchrun_node(argv);
  // Open MPI starts only its remote ranks through Slurm, so they would not agree on a step.
  const auto named =
      key.empty() ? first_of({open_mpi, slurm, other_mpi, worker, node}) : job_of(key, "", "");
  if (!named) return std::nullopt;
  // The launcher that is nearest to us says which task this is.
  v1::Job job =
      first_of({worker, open_mpi, other_mpi && other_mpi->tasks() > 0 ? other_mpi : std::nullopt,
                slurm, other_mpi, node})
          .value_or(job_of("", environment.get("RANK"), ""));
  job.set_key(key.empty() ? named->key() : key);
  // A launcher's only task has nobody to join, and may be a script or a notebook with many runs.
  job.set_key_recurs(named->key_recurs() || (key.empty() && job.tasks() == 1));
  return job;
}

bool may_span_hosts(const Environment& environment, const Words& argv) {
  return slurm_step(environment) || other_mpi_job(environment, argv) || torchrun_node(argv) ||
         (torchrun_worker(environment) &&
          environment.get("LOCAL_WORLD_SIZE") != environment.get("WORLD_SIZE"));
}

// By number, since compute nodes often can't look a user's name up.
std::string session_id_of(const v1::Job& job) {
  if (job.key_recurs() && job.tasks() == 1) return new_session_id();
  return session_id_from(Sha256().add(fmt::format("{} {}", geteuid(), job.key())).finish());
}

}  // namespace kernwire::cli
