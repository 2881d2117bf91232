// The driver calls that a counter run watches. The runtime's launches pass through them too.
#pragma once

#include <array>
#include <unordered_map>

#include "agent/probe/cupti_api.h"
#include "agent/probe/instruments/counters/memory_sharing.h"

namespace kernwire::probe {

enum class CallRole { kKernel, kGraph, kOtherLaunch, kMemory, kBeginCapture, kEndCapture };

struct LaunchCall {
  CUfunction kernel = nullptr;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t shared_bytes = 0;
  CUstream stream = nullptr;
};

struct WatchedCall {
  // Only for kKernel. It names no kernel if the call is malformed.
  LaunchCall read(const void* parameters) const;

  CUpti_CallbackId id;
  CallRole role;
  LaunchCall (*reader)(const void*) = nullptr;
  bool has_per_thread_stream = false;  // the call's default stream is the per-thread one
  const SharingCall* sharing = nullptr;
};

std::unordered_map<CUpti_CallbackId, WatchedCall> watched_calls(const CuptiApi& cupti);

}  // namespace kernwire::probe
