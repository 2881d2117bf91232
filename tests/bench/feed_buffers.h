// Hands records to the probe in CUPTI's buffers.
#pragma once

#include <ctime>
#include <functional>

#include "tests/bench/feeding_cupti.h"

namespace feeding {

constexpr int64_t kSecond = 1'000'000'000;

int64_t now_ns(clockid_t clock);
void sleep_until(clockid_t clock, int64_t time);

// As the driver does. False if the program does not run under `kernwire run`.
bool inject_probe();

// Any thread may use it, but only one at a time.
class Buffers {
 public:
  explicit Buffers(std::function<void()> before_hand_over = [] {})
      : before_hand_over_(std::move(before_hand_over)) {}

  // A record to fill in, which lasts until the next is added.
  template <typename Activity>
  Activity& add(CUpti_ActivityKind kind) {
    if (used_ + sizeof(Activity) > size_) hand_over(), request();
    auto& record = *reinterpret_cast<Activity*>(buffer_ + used_);
    used_ += sizeof record;
    record.kind = kind;
    return record;
  }
  void hand_over();

  // What the probe has cost.
  int64_t probe_ns() const { return probe_ns_; }
  int64_t allocations_on_request() const { return allocations_; }

 private:
  void request();

  const std::function<void()> before_hand_over_;
  uint8_t* buffer_ = nullptr;
  size_t size_ = 0, used_ = 0;
  int64_t probe_ns_ = 0, allocations_ = 0;
};

}  // namespace feeding
