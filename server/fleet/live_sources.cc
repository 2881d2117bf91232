#include "server/fleet/live_sources.h"

#include <algorithm>

namespace kernwire::server {

LiveSources::Line::Line(LiveSources& live, std::string source)
    : live_(live), source_(std::move(source)) {
  const std::lock_guard lock(live_.mutex_);
  ++live_.sources_[source_].lines;
}

LiveSources::Line::~Line() {
  const std::lock_guard lock(live_.mutex_);
  const int64_t now = monotonic_ns();
  State& state = live_.sources_[source_];
  --state.lines;
  state.last_seen = now;
  std::erase_if(live_.sources_, [now](const auto& entry) {
    const State& other = entry.second;
    return other.lines == 0 && (other.has_ended || other.unconfirmed.empty()) &&
           now - other.last_seen > kGrace;
  });
}

std::vector<v1::RunControl> LiveSources::Line::exchange_controls() {
  const std::lock_guard lock(live_.mutex_);
  auto& unconfirmed = live_.sources_[source_].unconfirmed;
  if (unconfirmed.empty()) return {};
  unconfirmed.erase(unconfirmed.begin(), unconfirmed.upper_bound(sent_));
  live_.changed_.notify_all();
  std::vector<v1::RunControl> controls;
  for (const auto& [number, control] : unconfirmed) {
    controls.push_back(control);
    sent_ = number;
  }
  return controls;
}

bool LiveSources::is_live(const SourceRecord& source) const {
  const std::lock_guard lock(mutex_);
  const auto state = sources_.find(source.id);
  if (state == sources_.end()) return had_agent(source) && monotonic_ns() - started_at_ < kGrace;
  return state->second.lines > 0 || monotonic_ns() - state->second.last_seen < kGrace;
}

std::vector<std::string> LiveSources::sources() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> live;
  for (const auto& [source, state] : sources_) {
    if (!state.has_ended && (state.lines > 0 || monotonic_ns() - state.last_seen < kGrace))
      live.push_back(source);
  }
  return live;
}

std::map<std::string, std::string> LiveSources::on_line() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> troubles;
  for (const auto& [source, state] : sources_) {
    const bool is_redialling = !state.trouble.empty() && monotonic_ns() - state.last_seen < kGrace;
    if ((state.lines > 0 || is_redialling) && !state.has_ended) troubles[source] = state.trouble;
  }
  return troubles;
}

void LiveSources::expect(const std::vector<std::string>& sources) {
  const std::lock_guard lock(mutex_);
  for (const std::string& source : sources) sources_[source].last_seen = monotonic_ns();
}

std::vector<std::string> LiveSources::send(const std::vector<std::string>& sources,
                                           const v1::RunControl& control) {
  std::unique_lock lock(mutex_);
  const uint64_t number = ++last_control_;
  for (const std::string& source : sources) sources_[source].unconfirmed[number] = control;
  const auto is_waiting = [&](const std::string& source) {
    const State& state = sources_[source];
    return state.unconfirmed.contains(number) && !state.has_ended;
  };
  changed_.wait_until(lock,
                      std::chrono::system_clock::now() + std::chrono::nanoseconds(kControlPatience),
                      [&] { return std::ranges::none_of(sources, is_waiting); });
  std::vector<std::string> unreached;
  for (const std::string& source : sources) {
    if (is_waiting(source)) unreached.push_back(source);
    sources_[source].unconfirmed.erase(number);
  }
  return unreached;
}

void LiveSources::post(const std::string& source, const v1::RunControl& control) {
  const std::lock_guard lock(mutex_);
  auto& unconfirmed = sources_[source].unconfirmed;
  if (unconfirmed.empty() || unconfirmed.rbegin()->second.action() != control.action())
    unconfirmed[++last_control_] = control;
}

uint64_t LiveSources::queue(const std::string& source, const v1::RunControl& control) {
  const std::lock_guard lock(mutex_);
  sources_[source].unconfirmed[++last_control_] = control;
  return last_control_;
}

bool LiveSources::is_queued(const std::string& source, uint64_t number) const {
  const std::lock_guard lock(mutex_);
  const auto state = sources_.find(source);
  return state != sources_.end() && !state->second.has_ended &&
         state->second.unconfirmed.contains(number);
}

void LiveSources::unqueue(const std::string& source, uint64_t number) {
  const std::lock_guard lock(mutex_);
  if (const auto state = sources_.find(source); state != sources_.end())
    state->second.unconfirmed.erase(number);
}

void LiveSources::Line::end() {
  const std::lock_guard lock(live_.mutex_);
  live_.sources_[source_].has_ended = true;
  live_.changed_.notify_all();
}

void LiveSources::set_trouble(const std::string& source, const std::string& trouble) {
  const std::lock_guard lock(mutex_);
  if (const auto state = sources_.find(source); state != sources_.end())
    state->second.trouble = trouble;
}

std::string LiveSources::trouble(const std::string& source) const {
  const std::lock_guard lock(mutex_);
  const auto state = sources_.find(source);
  return state == sources_.end() ? "" : state->second.trouble;
}

}  // namespace kernwire::server
