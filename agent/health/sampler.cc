#include "agent/health/sampler.h"

#include "agent/diagnosis/notes.h"
#include "agent/host/run_clock.h"
#include "common/os/clock.h"

namespace kernwire::agent {
namespace {

constexpr int64_t kSamplePeriod = 200 * kMillisecond;
constexpr int64_t kLookPeriod = 20 * kMillisecond;
// NVML takes many seconds to start on a host with several idle GPUs.
constexpr int64_t kPatience = 30 * kSecond;
constexpr size_t kMostMetrics = 64;

std::string job_of(const v1::SourceHeader& source) {
  return source.run().has_job() ? source.host() + '\n' + source.run().job().key() : "";
}

v1::Note missing_health_note(const std::string& reason) {
  return make_note(0, notes::kNoGpuHealth,
                   "Power, clocks and temperature are missing, or end early: " + reason +
                       ". Check that nvidia-smi works here. The trace is not affected.");
}

}  // namespace

HealthSampler::HealthSampler(const Recorder& recorder, Outbox& outbox, const Inspector& inspector,
                             const v1::SourceHeader& source, const Environment& environment)
    : recorder_(recorder),
      outbox_(outbox),
      inspector_(inspector),
      neighbours_(job_of(source), has_host_pids()),
      is_on_(environment.get("KERNWIRE_HEALTH") != "0") {}

std::vector<std::string> HealthSampler::choose_gpus() {
  for (auto& [uuid, gpu] : gpus_) {
    gpu.users = 0;
    gpu.is_recorded = false;
  }
  for (const Recorder::GpuUser& user : recorder_.gpu_users()) {
    Gpu& gpu = gpus_[user.uuid];
    if (gpu.lane.process == 0 && user.is_recorded) gpu.lane = {user.process, user.device};
    ++gpu.users;
    gpu.is_recorded = gpu.is_recorded || user.is_recorded;
  }
  std::vector<std::string> chosen;
  for (auto& [uuid, gpu] : gpus_) {
    if (!gpu.is_recorded) gpu.claim.reset();
    if (gpu.is_recorded && !gpu.claim) gpu.claim = neighbours_.claim(uuid);
    if (gpu.claim) chosen.push_back(uuid);
  }
  return chosen;
}

void HealthSampler::record(HealthReading& reading) {
  const auto found = gpus_.find(reading.uuid);
  if (found == gpus_.end() || !found->second.claim) return;
  Gpu& gpu = found->second;
  if (reading.values.empty()) {
    outbox_.add_note(
        missing_health_note("NVML gave no reading for the UUID of a GPU in use, which may be "
                            "virtual, a MIG slice or lost"));
  }
  if (const auto strangers = reading.pids ? neighbours_.count_strangers(*reading.pids, gpu.users,
                                                                        !recorder_.skipped_a_rank())
                                          : std::nullopt) {
    // The lower of the last two counts, since one of our processes may have begun or ended since
    // the reading.
    reading.values["other_processes"] =
        static_cast<double>(std::min(*strangers, std::exchange(gpu.strangers, *strangers)));
  }
  // The helper has the program's environment, which may fake its clock.
  const int64_t age = monotonic_ns() - reading.time;
  const int64_t time = run_time_ns() - (age >= 0 && age < kPatience ? age : 0);
  for (const auto& [metric, value] : reading.values) {
    if (metrics_.size() >= kMostMetrics && !metrics_.contains(metric)) continue;
    outbox_.records().add_sample(time, gpu.lane,
                                 {&metrics_.try_emplace(metric, metric).first->second, value});
  }
  outbox_.ship_if_full();
}

void HealthSampler::give_up(const std::string& reason) {
  outbox_.add_note(missing_health_note(reason));
  is_on_ = false;
  gpus_.clear();
  monitor_->stop();
}

void HealthSampler::tick(int64_t now) {
  if (now < next_look_) return;
  next_look_ = now + kLookPeriod;
  const std::vector<std::string> chosen = is_on_ ? choose_gpus() : std::vector<std::string>();
  if (chosen.empty() || !monitor_) quiet_since_ = now;
  if (!chosen.empty() && !monitor_) monitor_.emplace(inspector_, kSamplePeriod);
  if (!monitor_) return;
  monitor_->watch(chosen);
  for (HealthReading& reading : monitor_->take_readings()) {
    quiet_since_ = now;
    record(reading);
  }
  if (is_on_ && monitor_->has_ended()) {
    give_up(monitor_->failure().empty() ? "the process that reads NVML died" : monitor_->failure());
  } else if (now - quiet_since_ > kPatience) {
    give_up("NVML did not answer for 30 s");
  }
}

}  // namespace kernwire::agent
