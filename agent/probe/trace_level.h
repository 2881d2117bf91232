// What each level of `run --trace` asks of CUPTI.
#pragma once

#include <array>
#include <span>

#include "agent/probe/cupti_api.h"
#include "agent/probe/layout.h"

namespace kernwire::probe {

inline std::span<const CUpti_ActivityKind> kinds_traced_at(TraceLevel level,
                                                           const CuptiApi& cupti) {
  static constexpr std::array kKinds = {
      CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
      CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
      CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
      CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,   CUPTI_ACTIVITY_KIND_MEMORY2};
  if (level != kKernelsOnly) return kKinds;
  // Before 13.3, CUPTI leaks memory for a graph's copies and memsets unless they are traced too.
  constexpr uint32_t kFirstWithoutLeak = 130300;
  uint32_t version = 0;
  cupti.get_version(&version);
  return {kKinds.data(), version < kFirstWithoutLeak ? size_t{4} : 1};
}

// Calls that only read a value, which frameworks make several times for each launch. Ids never
// change, so those newer than 12.1's headers are numbers.
constexpr auto kTrivialRuntimeCalls = std::to_array<CUpti_CallbackId>({
    CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020,
    CUPTI_RUNTIME_TRACE_CBID_cudaDeviceGetAttribute_v5000,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_v10000,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_ptsz_v10000,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamGetCaptureInfo_v10010,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamGetCaptureInfo_ptsz_v10010,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamGetCaptureInfo_v2_v11030,
    CUPTI_RUNTIME_TRACE_CBID_cudaStreamGetCaptureInfo_v2_ptsz_v11030,
    461,  // cudaStreamGetCaptureInfo_v12030
    462,  // cudaStreamGetCaptureInfo_ptsz_v12030
    502,  // __cudaPushCallConfiguration
    503,  // __cudaPopCallConfiguration
});
// Not cuDriverGetVersion, by which the flusher tells that CUPTI still serves us.
constexpr auto kTrivialDriverCalls = std::to_array<CUpti_CallbackId>({
    CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent, CUPTI_DRIVER_TRACE_CBID_cuCtxGetDevice,
    CUPTI_DRIVER_TRACE_CBID_cuDeviceGetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState, CUPTI_DRIVER_TRACE_CBID_cuGetProcAddress,
    CUPTI_DRIVER_TRACE_CBID_cuGetProcAddress_v2, CUPTI_DRIVER_TRACE_CBID_cuKernelGetAttribute,
    CUPTI_DRIVER_TRACE_CBID_cuPointerGetAttribute, CUPTI_DRIVER_TRACE_CBID_cuPointerGetAttributes,
    CUPTI_DRIVER_TRACE_CBID_cuStreamIsCapturing, CUPTI_DRIVER_TRACE_CBID_cuStreamIsCapturing_ptsz,
    719,  // cuKernelGetName
    795,  // cuCtxGetDevice_v2
});

// Call it after enabling the activity kinds, since enabling them undoes it. If CUPTI refuses or is
// too old, that costs only time, because the copier also leaves these calls out.
inline void switch_off_trivial_calls(const CuptiApi& cupti) {
  if (cupti.enable_runtime_call == nullptr || cupti.enable_driver_call == nullptr) return;
  for (const CUpti_CallbackId id : kTrivialRuntimeCalls) cupti.enable_runtime_call(id, 0);
  for (const CUpti_CallbackId id : kTrivialDriverCalls) cupti.enable_driver_call(id, 0);
}

}  // namespace kernwire::probe
