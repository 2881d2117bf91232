#include "tests/simulated_gpu/cupti/client_clock.h"

#include <atomic>

namespace simulated_gpu {
namespace {

uint64_t own_time() {
  uint64_t time = 0;
  cuptiGetTimestamp(&time);
  return time;
}

// Both clocks at one moment.
struct Reading {
  CUpti_TimestampCallbackFunc clock;
  uint64_t ours = own_time();
  uint64_t theirs = clock();
};

// From when the clock was given. Never freed, since another thread may be using it.
std::atomic<const Reading*> first_reading = nullptr;

// The client's clock may tick at any rate, so two readings place a time on it.
template <typename Record>
void convert(CUpti_Activity* activity, const Reading& first) {
  const Reading last{first.clock};
  const double rate =
      static_cast<double>(last.theirs - first.theirs) / static_cast<double>(last.ours - first.ours);
  const auto converted = [&](uint64_t time) -> uint64_t {
    const auto ahead = static_cast<double>(static_cast<int64_t>(time - last.ours));
    return time == 0 ? 0 : last.theirs + static_cast<int64_t>(ahead * rate);
  };
  auto* record = reinterpret_cast<Record*>(activity);
  record->start = converted(record->start);
  record->end = converted(record->end);
}

}  // namespace

void use_client_clock(CUpti_Activity* record) {
  const Reading* first = first_reading;
  if (first == nullptr) return;
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return convert<CUpti_ActivityKernel9>(record, *first);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return convert<CUpti_ActivityMemcpy5>(record, *first);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return convert<CUpti_ActivityMemcpyPtoP4>(record, *first);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return convert<CUpti_ActivityMemset4>(record, *first);
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return convert<CUpti_ActivitySynchronization>(record, *first);
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
      return convert<CUpti_ActivityAPI>(record, *first);
    default:
      return;
  }
}

}  // namespace simulated_gpu

extern "C" CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  if (clock == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  simulated_gpu::first_reading = new simulated_gpu::Reading{clock};
  return CUPTI_SUCCESS;
}
