#include "cli/run/job.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/run/launcher_jobs.h"
#include "cli/run/rendezvous.h"
#include "common/crypto/sha256.h"
#include "common/os/ids.h"
#include "common/text/text.h"

namespace kernwire::cli {
namespace {

using Words = std::vector<std::string>;

std::optional<FoundJob> innermost_job(const Ancestry& ancestry, const Words& argv) {
  std::optional<FoundJob> job;
  for (const Launch& launch : launches_of(ancestry)) {
    if (!job) job = job_of_launch(ancestry, launch, argv);
  }
  // A launcher's only task has no other task of that launcher to join, but may join the tasks of
  // other launchers.
  if (!job || job->tasks == 1) {
    const auto met = job_at_rendezvous(ancestry, argv);
    return met ? met : job;
  }
  // A script between the launcher and us may have numbered the tasks anew.
  if (const Place place = Place::of(ancestry); place.rank != job->task || place.world_size == 1) {
    job->task = place.rank.value_or(0);
    job->tasks = place.world_size.value_or(0);
  }
  return job;
}

}  // namespace

std::optional<v1::Job> find_job(const Environment& environment, const Words& argv,
                                const std::string& key) {
  constexpr size_t kMostKeyBytes = 512;
  const Ancestry ancestry = Ancestry::of(getpid(), environment);
  const auto found = innermost_job(ancestry, argv);
  if (!found && key.empty()) return std::nullopt;
  v1::Job job;
  job.set_key(key.empty() ? valid_utf8(found->key.substr(0, kMostKeyBytes)) : key);
  job.set_task(found ? found->task : Place::of(ancestry).rank.value_or(0));
  job.set_tasks(found ? found->tasks : 0);
  // A launcher's only task may be a script or a notebook with many runs.
  job.set_key_recurs(key.empty() && (found->key_recurs || found->tasks == 1));
  return job;
}

// Outer jobs count too: their other hosts may share our home folder, and so our local store.
bool may_span_hosts(const Environment& environment, const Words& argv) {
  const Ancestry ancestry = Ancestry::of(getpid(), environment);
  const auto spans = [](const std::optional<FoundJob>& job) { return job && job->may_span_hosts; };
  return spans(innermost_job(ancestry, argv)) ||
         std::ranges::any_of(launches_of(ancestry), [&](const Launch& launch) {
           return spans(job_of_launch(ancestry, launch, argv));
         });
}

// Uses the user's number, since compute nodes often can't look up a user's name.
std::string session_id_of(const v1::Job& job) {
  if (job.key_recurs() && job.tasks() == 1) return new_session_id();
  return session_id_from(Sha256().add(fmt::format("{} {}", geteuid(), job.key())).finish());
}

}  // namespace kernwire::cli
