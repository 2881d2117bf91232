#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "agent/delivery/outbox.h"

namespace kernwire::agent {

// Time intervals that open and close in order. Only a limited number of the latest are remembered.
class Intervals {
 public:
  static constexpr int64_t kForever = std::numeric_limits<int64_t>::max();

  bool is_open() const { return !spans_.empty() && spans_.back().second == kForever; }
  bool ever_opened() const { return !spans_.empty(); }
  void set_open(bool open, int64_t time);
  // A span with no end is taken to last for ever. A span with no start overlaps if any interval was
  // ever opened.
  bool overlaps(Span span) const;

 private:
  std::deque<std::pair<int64_t, int64_t>> spans_;
};

// When one process is recorded: while the run is not paused and, if it has capture ranges, the
// process is inside one. Decides which records to keep, and writes the `windows` facts.
class Windows {
 public:
  Windows(Outbox& outbox, int64_t process, int64_t start, bool recording, bool has_capture_ranges);

  void set_recording(bool recording, int64_t time);
  void cross_capture_edge(bool entered, int64_t time);
  void close(int64_t time);

  bool keeps_host_event(Span span) const { return always_open_ || both_.overlaps(span); }
  // GPU work belongs to the capture range that launched it, even if it runs after that has ended.
  // Empty while its launch is unknown, unless `decide_now`.
  std::optional<bool> keeps_gpu_work(Span span, uint32_t correlation, bool decide_now) const;
  void remember_call(uint32_t correlation, int64_t start);

  bool has_capture_ranges() const { return !calls_.empty(); }
  bool capture_entered() const { return capture_.ever_opened(); }
  bool always_open() const { return always_open_; }
  bool ever_opened() const { return both_.ever_opened(); }

 private:
  struct Call {
    uint32_t correlation = 0;
    int64_t start = kNull;
  };

  void update(int64_t time);

  Outbox& outbox_;
  v1::Window window_;
  Intervals recording_;
  Intervals capture_;
  Intervals both_;
  bool always_open_;
  int64_t capture_depth_ = 0;
  std::vector<Call> calls_;  // the latest, indexed by the low bits of the correlation
};

}  // namespace kernwire::agent
