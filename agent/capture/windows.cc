#include "agent/capture/windows.h"

#include <algorithm>

namespace kernwire::agent {
namespace {

constexpr size_t kRememberedIntervals = 1 << 18;
constexpr size_t kRememberedCalls = 1 << 16;

}  // namespace

void Intervals::set_open(bool open, int64_t time) {
  if (open == is_open()) return;
  if (!open) {
    spans_.back().second = std::max(time, spans_.back().first);
    return;
  }
  spans_.emplace_back(spans_.empty() ? time : std::max(time, spans_.back().second), kForever);
  if (spans_.size() > kRememberedIntervals) spans_.pop_front();
}

bool Intervals::overlaps(Span span) const {
  if (span.start == kNull) return ever_opened();
  const auto first =
      std::ranges::lower_bound(spans_, span.start, {}, &std::pair<int64_t, int64_t>::second);
  return first != spans_.end() && (span.duration < 0 || first->first <= span.start + span.duration);
}

Windows::Windows(Outbox& outbox, int64_t process, int64_t start, bool recording,
                 bool has_capture_ranges)
    : outbox_(outbox), always_open_(recording && !has_capture_ranges) {
  window_.set_process(process);
  if (has_capture_ranges) calls_.resize(kRememberedCalls);
  // Open from time 0, so that a record is never dropped because it seems older than its process.
  recording_.set_open(recording, 0);
  capture_.set_open(!has_capture_ranges, 0);
  both_.set_open(always_open_, 0);
  if (!always_open_) return;
  window_.set_start_ns(start);
  *outbox_.facts().add_windows() = window_;
}

void Windows::set_recording(bool recording, int64_t time) {
  recording_.set_open(recording, time);
  update(time);
}

void Windows::cross_capture_edge(bool entered, int64_t time) {
  if (!has_capture_ranges()) return;
  capture_depth_ = std::max<int64_t>(0, capture_depth_ + (entered ? 1 : -1));
  capture_.set_open(capture_depth_ > 0, time);
  update(time);
}

void Windows::close(int64_t time) {
  set_recording(false, time);
}

void Windows::update(int64_t time) {
  const bool open = recording_.is_open() && capture_.is_open();
  if (open == both_.is_open()) return;
  always_open_ = false;
  both_.set_open(open, time);
  if (open) {
    window_.set_start_ns(std::max(time, window_.end_ns()));
    window_.clear_end_ns();
  } else {
    window_.set_end_ns(std::max(time, window_.start_ns()));
  }
  *outbox_.facts().add_windows() = window_;
}

void Windows::remember_call(uint32_t correlation, int64_t start) {
  if (has_capture_ranges()) calls_[correlation % kRememberedCalls] = {correlation, start};
}

std::optional<bool> Windows::keeps_gpu_work(Span span, uint32_t correlation,
                                            bool decide_now) const {
  if (!has_capture_ranges()) return keeps_host_event(span);
  const Call& call = calls_[correlation % kRememberedCalls];
  if (call.correlation == correlation && call.start != kNull) {
    return capture_.overlaps({call.start, 0}) && recording_.overlaps(span);
  }
  return decide_now ? std::optional(both_.overlaps(span)) : std::nullopt;
}

}  // namespace kernwire::agent
