#include "agent/probe/instruments/counters/launch_call.h"

#include <string_view>

namespace kernwire::probe {
namespace {

// A cooperative launch has the same parameters as far as we read them, and so has each _ptsz form.
LaunchCall read_plain(const void* parameters) {
  const auto& call = *static_cast<const cuLaunchCooperativeKernel_params*>(parameters);
  return {call.f,
          {call.gridDimX, call.gridDimY, call.gridDimZ},
          {call.blockDimX, call.blockDimY, call.blockDimZ},
          call.sharedMemBytes,
          call.hStream};
}
static_assert(offsetof(cuLaunchCooperativeKernel_params, hStream) ==
              offsetof(cuLaunchKernel_params, hStream));

LaunchCall read_extended(const void* parameters) {
  const auto& call = *static_cast<const cuLaunchKernelEx_params*>(parameters);
  if (call.config == nullptr) return {};
  const CUlaunchConfig& shape = *call.config;
  return {call.f,
          {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
          {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
          shape.sharedMemBytes,
          shape.hStream};
}

// Newer than 12.1's headers.
constexpr CUpti_CallbackId kBeginCaptureToGraph = 720;
constexpr CUpti_CallbackId kBeginCaptureToGraphPerThread = 721;

using enum CallRole;
constexpr WatchedCall kCalls[] = {
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, kKernel, read_plain},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz, kKernel, read_plain, true},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, kKernel, read_extended},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz, kKernel, read_extended, true},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel, kKernel, read_plain},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz, kKernel, read_plain, true},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, kGraph},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz, kGraph},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunch, kOtherLaunch},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchGrid, kOtherLaunch},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchGridAsync, kOtherLaunch},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernelMultiDevice, kOtherLaunch},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture, kBeginCapture},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz, kBeginCapture},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, kBeginCapture},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz, kBeginCapture},
    {kBeginCaptureToGraph, kBeginCapture},
    {kBeginCaptureToGraphPerThread, kBeginCapture},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, kEndCapture},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz, kEndCapture}};

constexpr CUpti_CallbackId kCallbackIdLimit = 2048;

// A replay restores memory, which would undo such a call of another thread. They go by name, since
// every release adds some.
bool uses_memory(std::string_view call) {
  return call.starts_with("cuMem") || call.starts_with("cuStreamWriteValue") ||
         call.starts_with("cuStreamWaitValue") || call.starts_with("cuStreamBatchMemOp");
}

}  // namespace

LaunchCall WatchedCall::read(const void* parameters) const {
  if (parameters == nullptr) return {};
  LaunchCall launch = reader(parameters);
  if (launch.stream == nullptr && has_per_thread_stream) launch.stream = CU_STREAM_PER_THREAD;
  return launch;
}

std::unordered_map<CUpti_CallbackId, WatchedCall> watched_calls(const CuptiApi& cupti) {
  std::unordered_map<CUpti_CallbackId, WatchedCall> calls;
  for (const WatchedCall& call : kCalls) calls.emplace(call.id, call);
  for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
    const char* name = nullptr;
    cupti.get_callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    if (name == nullptr) continue;
    if (const SharingCall* sharing = find_sharing_call(name); sharing || uses_memory(name)) {
      calls.emplace(id, WatchedCall{.id = id, .role = kMemory, .sharing = sharing});
    }
  }
  return calls;
}

}  // namespace kernwire::probe
