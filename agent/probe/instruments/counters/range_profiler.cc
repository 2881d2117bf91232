#include "agent/probe/instruments/counters/range_profiler.h"

#include <mutex>
#include <utility>

#include "agent/probe/driver.h"

namespace kernwire::probe {
namespace {

// We expect one range. Room for more lets us notice extra ones, which CUPTI would otherwise drop
// silently.
constexpr uint32_t kRanges = 8;

// CUPTI does not promise that its host side can be set up from several threads at once.
std::mutex planning_mutex;

}  // namespace

void RangeProfiler::plan(CUcontext context, const std::vector<std::string>& metrics) {
  if (is_shared_through_mps(device_)) {
    throw ProfilerFailure(CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS,
                          "the GPU is shared through MPS");
  }
  const std::lock_guard lock(planning_mutex);
  chip_ = cupti_.chip_of(device_);
  // Before Enable, since it may fail while the GPU is being profiled.
  availability_.resize(cupti_(calls::GetAvailability{.context = context}).image_size);
  cupti_(calls::GetAvailability{
      .context = context, .image_size = availability_.size(), .image = availability_.data()});
  schedule_.emplace(cupti_, chip_, metrics, availability_.data());
}

void RangeProfiler::attach(CUcontext context, const std::vector<std::string>& metrics) {
  if (context == context_) return;
  detach();
  if (!schedule_) plan(context, metrics);
  enable(context, *schedule_);
}

const SplitSchedule& RangeProfiler::split_schedule() {
  if (!split_schedule_) {
    const std::lock_guard lock(planning_mutex);
    split_schedule_.emplace(cupti_, chip_, *schedule_, availability_.data());
  }
  return *split_schedule_;
}

void RangeProfiler::enable(CUcontext context, const Schedule& schedule) {
  profiler_ = cupti_(calls::Enable{.context = context}).profiler;
  context_ = context;
  configured_ = &schedule;
  const auto needed = cupti_(calls::GetDataSize{.profiler = profiler_,
                                                .metrics = schedule.metrics().data(),
                                                .count = schedule.metrics().size(),
                                                .ranges = kRanges,
                                                .tree_nodes = kRanges});
  data_.assign(needed.data_size, 0);
  clear_data();
  cupti_(calls::SetConfig{.profiler = profiler_,
                          .config_size = schedule.config().size(),
                          .config = schedule.config().data(),
                          .data_size = data_.size(),
                          .data = data_.data(),
                          .ranges_per_pass = kRanges});
}

void RangeProfiler::detach() noexcept {
  if (context_.exchange(nullptr) == nullptr) return;
  calls::StopRanges stop{.profiler = profiler_};
  if (std::exchange(started_, false)) cupti_.attempt(stop);
  calls::Disable disable{.profiler = profiler_};
  cupti_.attempt(disable);
}

void RangeProfiler::clear_data() {
  cupti_(calls::InitializeData{
      .profiler = profiler_, .data_size = data_.size(), .data = data_.data()});
}

void RangeProfiler::start(const Schedule& schedule) {
  if (&schedule != configured_) {
    // CUPTI does not say that an enabled profiler takes a second list of metrics.
    CUcontext context = context_;
    detach();
    enable(context, schedule);
  }
  cupti_(calls::StartRanges{.profiler = profiler_});
  started_ = true;
}

std::vector<double> RangeProfiler::finish() {
  started_ = false;
  cupti_(calls::StopRanges{.profiler = profiler_});
  const size_t dropped = cupti_(calls::Decode{.profiler = profiler_}).dropped_ranges;
  const size_t ranges =
      cupti_(calls::GetDataInfo{.data = data_.data(), .data_size = data_.size()}).ranges;
  // Ranges have no names, so we could not tell which is the launch's.
  if (ranges != 1 || dropped != 0) {
    throw ProfilerFailure(CUPTI_ERROR_UNKNOWN, "CUPTI gave " + std::to_string(ranges) +
                                                   " results for one launch, and " + "dropped " +
                                                   std::to_string(dropped));
  }
  std::vector<double> values = configured_->evaluate(data_);
  clear_data();
  return values;
}

}  // namespace kernwire::probe
