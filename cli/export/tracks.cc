#include "cli/export/tracks.h"

#include <fmt/format.h>

namespace kernwire::cli {

void Tracks::begin_process(int64_t number) {
  process_ = &facts_.process(number);
  rows_.clear();
  groups_.clear();
}

// Viewers merge tracks that have the same id, and ids repeat between hosts and after an exec.
int32_t Tracks::claim_id(std::optional<int64_t> wanted, std::unordered_set<int64_t>& taken) {
  if (wanted && *wanted > 0 && *wanted <= INT32_MAX && taken.insert(*wanted).second)
    return static_cast<int32_t>(*wanted);
  while (pids_.contains(next_made_up_id_) || tids_.contains(next_made_up_id_)) ++next_made_up_id_;
  taken.insert(next_made_up_id_);
  return next_made_up_id_;
}

int32_t Tracks::group_of(const Place& place) {
  const bool is_gpu = !place.is_on_cpu();
  const auto [group, is_new] = groups_.try_emplace({is_gpu, place.device});
  if (!is_new) return group->second;
  group->second = claim_id(is_gpu ? std::nullopt : process_->pid, pids_);

  std::string name = process_->command.empty() ? "Process" : process_->command;
  if (is_gpu) {
    name = "GPU";
    if (place.device) {
      const std::string model = facts_.device_name(process_->host, *place.device);
      name += fmt::format(" {}{}{}", *place.device, model.empty() ? "" : ": ", model);
    }
  }
  std::vector<std::string> details;
  if (process_->rank) details.push_back(fmt::format("rank {}", *process_->rank));
  if (!process_->host.empty()) details.push_back(process_->host);
  if (process_->pid && process_->pid != group->second)
    details.push_back(fmt::format("pid {}", *process_->pid));
  if (!details.empty()) name += fmt::format(" ({})", fmt::join(details, ", "));
  writer_.add_group(group->second, name);
  return group->second;
}

std::string Tracks::name_of(const Place& place, size_t lane) const {
  const bool is_thread = place.is_on_cpu();
  std::string name = is_thread ? "Thread" : place.id ? "Stream" : "GPU";
  if (place.id) {
    name += fmt::format(" {}", *place.id);
    const auto& names = is_thread ? process_->thread_names : process_->stream_names;
    if (const auto given = names.find(*place.id); given != names.end())
      name += ": " + given->second;
  }
  if (place.kind == Place::kWaits) name += ", waits";
  if (place.kind == Place::kPythonFrames) name += ", Python";
  return lane == 0 ? name : fmt::format("{} ({})", name, lane + 1);
}

const Track& Tracks::place(const Place& place, int64_t start, int64_t end) {
  auto row = rows_.find(place);
  if (row == rows_.end()) row = rows_.emplace(place, Row{Lanes(place.is_on_cpu()), {}}).first;
  const size_t lane = row->second.lanes.place(start, end);
  const auto [entry, is_new] = row->second.tracks.try_emplace(lane);
  if (!is_new) return entry->second;

  Track& track = entry->second;
  track.id = ++tracks_;
  track.pid = group_of(place);
  track.is_thread = place.kind == Place::kThread && lane == 0;
  const bool is_stream = place.kind == Place::kStream && lane == 0;
  track.tid = is_stream && place.id > 0 && place.id < kFirstMadeUpId
                  ? place.id.value_or(0)
                  : claim_id(track.is_thread ? place.id : std::nullopt, tids_);
  track.name = name_of(place, lane);
  writer_.add_track(track);
  return track;
}

}  // namespace kernwire::cli
