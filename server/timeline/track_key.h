#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace kernwire::timeline {

// What a track's id says. timeline/sql/events.sql makes the same ids.
struct TrackKey {
  std::string kind;
  int64_t process = 0;
  std::optional<int64_t> place;  // a device or a thread
  std::optional<int64_t> lane;   // a stream or a depth
  std::string topic;             // a domain, a kind of memory or a metric

  std::string id() const;
  // Empty if the text is not a track's id.
  static std::optional<TrackKey> parse(const std::string& id);

  bool is_curve() const { return kind == "memory" || kind == "sample"; }
  bool is_on_thread() const { return kind == "range" || kind == "api" || kind == "mark"; }
};

}  // namespace kernwire::timeline
