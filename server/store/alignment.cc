#include "server/store/alignment.h"

namespace kernwire::server {
namespace {

bool is_in_job(const SourceRecord& source) {
  return source.header && source.header->run().has_job();
}

}  // namespace

Alignment::Alignment(const SessionRecord& session, std::map<int64_t, ClockTrack> sealed_tracks,
                     const std::map<int64_t, ClockEvidence>& evidence) {
  if (!session.sources.empty()) first_host_ = session.sources.front().host;
  for (auto& [key, track] : sealed_tracks) {
    clocks_[key].sealed_knots = track.size();
    clocks_[key].track = std::move(track);
  }
  const ClockEvidence none;
  const auto evidence_of = [&](const SourceRecord& source) -> const ClockEvidence& {
    const auto found = evidence.find(source.key);
    return found == evidence.end() ? none : found->second;
  };
  for (const SourceRecord& source : session.sources) {
    if (source.clock && source.clock != kUnmeasured)
      join(source, *source.clock, evidence_of(source));
  }
  // A task that never reached us can still use its host's track, once the other tasks have made
  // one.
  for (const bool measured : {true, false}) {
    for (const SourceRecord& source : session.sources) {
      const ClockEvidence& own = evidence_of(source);
      if (source.clock || !is_in_job(source) || own.readings.empty() == measured) continue;
      const auto clock = find_clock(source, own);
      if (clock || measured) join(source, clock.value_or(source.key), own);
    }
  }
  for (auto& [key, clock] : clocks_)
    extend_track(clock.track, std::move(clock.evidence.readings), clock.from, clock.evidence.until);
}

// Containers and cloned machines share host names, so the readings must agree too.
std::optional<int64_t> Alignment::find_clock(const SourceRecord& source,
                                             const ClockEvidence& own) const {
  for (const auto& [key, clock] : clocks_) {
    if (clock.host != source.host) continue;
    if (own.readings.empty()) return key;
    const ClockKnot reading = std::ranges::min(own.readings, {}, &ClockKnot::error);
    const ClockKnot nearest = std::ranges::min(
        clock.evidence.readings.empty() ? clock.track : clock.evidence.readings, {},
        [&](const ClockKnot& other) { return std::abs(other.time - reading.time); });
    if (could_be_one_clock(nearest, reading)) return key;
  }
  return std::nullopt;
}

void Alignment::join(const SourceRecord& source, int64_t clock, const ClockEvidence& own) {
  clock_of_source_[source.key] = clock;
  Clock& joined = clocks_[clock];
  joined.host = source.host;
  joined.from = std::min(joined.from, source.header->started_at_ns());
  joined.evidence.until = std::max(joined.evidence.until, own.until);
  std::ranges::copy(own.readings, std::back_inserter(joined.evidence.readings));
}

const ClockTrack& Alignment::track(const SourceRecord& source) const {
  static const ClockTrack kNone;
  const auto clock = clock_of_source_.find(source.key);
  return clock == clock_of_source_.end() ? kNone : clocks_.at(clock->second).track;
}

std::optional<int64_t> Alignment::error(const SourceRecord& source) const {
  if (!track(source).empty()) return std::ranges::max(track(source), {}, &ClockKnot::error).error;
  if (source.header && source.header->has_repacking()) {
    if (source.header->has_clock_error_ns()) return source.header->clock_error_ns();
    if (source.position > 0) return std::nullopt;
  }
  // With nothing measured, the session's clock is its first source's.
  const bool is_first = source.position == 0 || (is_in_job(source) && source.host == first_host_);
  return is_first && clocks_.empty() ? std::optional<int64_t>(0) : std::nullopt;
}

std::pair<int64_t, ClockTrack> Alignment::to_fix(const SourceRecord& source) const {
  const auto found = clock_of_source_.find(source.key);
  if (found == clock_of_source_.end()) return {kUnmeasured, {}};
  const Clock& clock = clocks_.at(found->second);
  return {found->second,
          {clock.track.begin() + static_cast<ptrdiff_t>(clock.sealed_knots), clock.track.end()}};
}

}  // namespace kernwire::server
