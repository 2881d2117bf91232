// The least of a libcupti that lets the feeders hand buffers to the probe. The simulated GPU is far
// too slow for that.
#pragma once

#include <cupti.h>

#include <span>

namespace feeding {

struct Client {
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::span<const char* const> call_names;  // by id, counted from kFirstCallId
};
extern Client client;

// Above every real id, so that the probe leaves no call out.
constexpr CUpti_CallbackId kFirstCallId = 1024;

constexpr size_t size_of(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return sizeof(CUpti_ActivityKernel9);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return sizeof(CUpti_ActivityMemcpy5);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return sizeof(CUpti_ActivityMemory3);
    default:
      return sizeof(CUpti_ActivityAPI);
  }
}

}  // namespace feeding
