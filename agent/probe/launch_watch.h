#pragma once

#include <array>
#include <atomic>
#include <bitset>

#include "agent/probe/cupti_api.h"
#include "agent/probe/link.h"

namespace kernwire::probe {

// Names the kernels whose launches fail. CUPTI's record of a call has its error, but only a
// callback has its kernel, and callbacks slow every launch. So they are on for a process's first
// launches, and again for a while after each failure. Thread-safe.
class LaunchWatch {
 public:
  LaunchWatch(Link& link, const CuptiApi& cupti);

  // `for_good` where nothing else would show a failure, or where others need these callbacks.
  void begin(CUpti_SubscriberHandle subscriber, bool for_good);
  bool is_launch(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;
  void on_launch(CUpti_CallbackDomain domain, const CUpti_CallbackData& call);
  void on_failure_recorded() { launches_left_ = kLaunchesWatched; }
  // Switches the callbacks on or off. Only the probe's thread calls it.
  void tick();

 private:
  static constexpr int64_t kLaunchesWatched = 10'000;
  static constexpr size_t kCallbackIds = 2048;

  void switch_callbacks(bool on);

  Link& link_;
  const CuptiApi& cupti_;
  std::array<std::bitset<kCallbackIds>, 2> launches_;  // the driver's calls, and the runtime's
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool for_good_ = false;
  bool is_on_ = false;
  std::atomic<int64_t> launches_left_ = kLaunchesWatched;
};

}  // namespace kernwire::probe
