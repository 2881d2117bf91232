#pragma once

#include <map>

#include "server/store/catalogue.h"

namespace kernwire::server {

// What a source's journal knows of its clock.
struct ClockEvidence {
  std::vector<ClockKnot> readings;
  int64_t until = 0;  // its records were made by this time
};

// The clocks of one session's sources. Those of a job are brought to the collector's; the tasks
// on one host share a track, so that their times stay exact among themselves.
class Alignment {
 public:
  // For a source that was sealed before anything was known of its clock.
  static constexpr int64_t kUnmeasured = -1;

  Alignment() = default;
  // `evidence` is by source key.
  Alignment(const SessionRecord& session, std::map<int64_t, ClockTrack> sealed_tracks,
            const std::map<int64_t, ClockEvidence>& evidence);

  // Empty if its times are taken as they are.
  const ClockTrack& track(const SourceRecord& source) const;
  // How far the source's times may be from the session's clock. Empty if that is unknown.
  std::optional<int64_t> error(const SourceRecord& source) const;
  // What must be stored before a segment of this source is sealed: its clock, and that clock's new
  // knots.
  std::pair<int64_t, ClockTrack> to_fix(const SourceRecord& source) const;

 private:
  struct Clock {
    std::string host;
    ClockTrack track;
    size_t sealed_knots = 0;
    ClockEvidence evidence;
    int64_t from = INT64_MAX;
  };

  std::optional<int64_t> find_clock(const SourceRecord& source, const ClockEvidence& own) const;
  void join(const SourceRecord& source, int64_t clock, const ClockEvidence& own);

  std::map<int64_t, Clock> clocks_;
  std::map<int64_t, int64_t> clock_of_source_;
  std::string first_host_;
};

}  // namespace kernwire::server
