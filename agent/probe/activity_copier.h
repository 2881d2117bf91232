#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <mutex>

#include "agent/probe/cupti_api.h"
#include "agent/probe/instruments/dispatcher.h"
#include "agent/probe/link.h"
#include "agent/probe/recent_stacks.h"

namespace kernwire::probe {

// Copies CUPTI's activity records into the shared memory. Thread-safe.
//
// Every release since 12.1 has only appended to the records that we use, so this reads the 12.1
// structures and lets CUPTI step from one record to the next.
class ActivityCopier {
 public:
  ActivityCopier(Link& link, const CuptiApi& cupti, const Dispatcher& instruments);

  void copy_buffer(uint8_t* buffer, size_t valid_bytes, bool forced);

  // API calls of the probe's own thread are not the program's, and are left out.
  void leave_out_thread(uint32_t thread) { own_thread_ = thread; }
  bool saw_own_call() const { return saw_own_call_; }
  // Call it before the first buffer.
  void give_calls_stacks(const RecentStacks& by_correlation) { stacks_ = &by_correlation; }

 private:
  static constexpr size_t kCallbackIds = 2048;

  bool is_left_out(const CUpti_Activity& record) const;
  const char* api_name(const CUpti_Activity& record);
  void copy(const CUpti_Activity& record, const char* api_name, bool forced);

  Link& link_;
  const CuptiApi& cupti_;
  const Dispatcher& instruments_;
  const bool kernels_only_;
  const RecentStacks* stacks_ = nullptr;
  std::array<std::array<std::atomic<const char*>, kCallbackIds>, 2> api_names_{};
  std::array<std::bitset<kCallbackIds>, 2> left_out_;
  std::atomic<uint32_t> own_thread_ = 0;
  std::atomic<bool> saw_own_call_ = false;
  std::mutex mutex_;
  Writer writer_;
};

}  // namespace kernwire::probe
