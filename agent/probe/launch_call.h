// The driver calls that a counter run watches. The runtime's launches pass through them too.
#pragma once

#include <cupti.h>

#include <array>
#include <span>

namespace kernwire::probe {

enum class CallRole { kKernel, kGraph, kOtherLaunch, kBeginCapture, kEndCapture };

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
  bool has_per_thread_stream = false;  // as its default stream
};

std::span<const WatchedCall> watched_calls();

}  // namespace kernwire::probe
