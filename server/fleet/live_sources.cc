#include "server/fleet/live_sources.h"

namespace kernwire::server {
namespace {

using std::chrono::system_clock;

constexpr int64_t kGrace = 10 * kSecond;
constexpr auto kControlPatience = std::chrono::seconds(10);

}  // namespace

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
    return other.lines == 0 && other.unconfirmed.empty() && now - other.last_seen > kGrace;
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

bool LiveSources::is_live(const std::string& source, bool had_agent) const {
  const std::lock_guard lock(mutex_);
  const auto state = sources_.find(source);
  if (state == sources_.end()) return had_agent && monotonic_ns() - started_at_ < kGrace;
  return state->second.lines > 0 || monotonic_ns() - state->second.last_seen < kGrace;
}

std::vector<std::string> LiveSources::sources() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> live;
  for (const auto& [source, state] : sources_) {
    if (state.lines > 0 || monotonic_ns() - state.last_seen < kGrace) live.push_back(source);
  }
  return live;
}

void LiveSources::expect(const std::string& source) {
  const std::lock_guard lock(mutex_);
  sources_[source].last_seen = monotonic_ns();
}

bool LiveSources::send(const std::string& source, const v1::RunControl& control) {
  std::unique_lock lock(mutex_);
  const uint64_t number = ++last_control_;
  sources_[source].unconfirmed[number] = control;
  changed_.wait_until(lock, system_clock::now() + kControlPatience,
                      [&] { return !sources_[source].unconfirmed.contains(number); });
  return sources_[source].unconfirmed.erase(number) == 0;
}

}  // namespace kernwire::server
