// Driver entry points: streams and events.
#include <algorithm>

#include "tests/simulated_gpu/common/clock.h"
#include "tests/simulated_gpu/common/settings.h"
#include "tests/simulated_gpu/cuda/driver.h"
#include "tests/simulated_gpu/cuda/timeline.h"

#undef cuEventElapsedTime

using namespace simulated_gpu;

namespace {

CUstream create_stream(unsigned flags) {
  CUstream stream = nullptr;
  {
    const LockedGpu gpu;
    stream = gpu->create_stream(gpu->context(), (flags & CU_STREAM_NON_BLOCKING) == 0);
  }
  report(&Tracer::resource_changed, CUPTI_CBID_RESOURCE_STREAM_CREATED, stream->context, stream);
  return stream;
}

void require_reached(uint64_t time) {
  require(time <= now_ns(), CUDA_ERROR_NOT_READY);
}

}  // namespace

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return entry(__func__, [&] { out(stream) = create_stream(flags); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return entry(__func__, [&] { out(stream) = create_stream(flags); });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return entry(__func__, [&] {
    CUcontext context = LockedGpu()->streams.get(stream).context;
    report(&Tracer::resource_changed, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, context, stream);
    LockedGpu()->streams.destroy(stream);
  });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return entry(__func__, [&] { out(id) = LockedGpu()->stream(stream).id; });
}

CUresult cuStreamQuery(CUstream stream) {
  return entry(__func__, [&] { require_reached(ready_time(LockedGpu()->stream(stream))); });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return entry(__func__, [&] {
    Wait wait;
    wait.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE;
    uint64_t deadline = 0;
    {
      const LockedGpu gpu;
      const CUstream_st& stream = gpu->stream(handle);
      require(stream.capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
      wait.origin = origin_of(stream);
      deadline = ready_time(stream);
    }
    synchronise(wait, deadline);
  });
}

CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent event_handle, unsigned /*flags*/) {
  return entry(__func__, [&] {
    Wait wait;
    wait.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT;
    {
      const LockedGpu gpu;
      CUstream_st& stream = gpu->stream(stream_handle);
      const CUevent_st& event = gpu->events.get(event_handle);
      if (event.capture != nullptr) {
        stream.capture = event.capture;  // This is how a second stream joins a capture.
        return;
      }
      occupy_until(stream, event.time);
      wait.origin = origin_of(stream);
      wait.event = event.id;
    }
    synchronise(wait, 0);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return entry(__func__, [&] {
    const LockedGpu gpu;
    gpu->context();
    require(event != nullptr);
    *event = gpu->events.create();
    (*event)->id = ++gpu->last_event_id;
    (*event)->timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return entry(__func__, [&] { LockedGpu()->events.destroy(event); });
}

CUresult cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  return entry(__func__, [&] {
    Origin origin;
    uint32_t id = 0;
    {
      const LockedGpu gpu;
      CUstream_st& stream = gpu->stream(stream_handle);
      CUevent_st& event = gpu->events.get(event_handle);
      event.capture = stream.capture;
      if (event.capture != nullptr) return;
      event.time = std::max(now_ns(), ready_time(stream));
      occupy_until(stream, event.time);
      origin = origin_of(stream);
      id = event.id;
    }
    report(&Tracer::event_recorded, origin, id);
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return entry(__func__, [&] {
    const LockedGpu gpu;
    const auto captures = [&](const CUstream_st& stream) {
      return stream.context == context && stream.capture != nullptr;
    };
    if (!gpu->streams.select(captures).empty()) die("waiting for a context spoilt its capture");
    gpu->events.get(event).time = std::max(now_ns(), gpu->context(context).busy_until);
  });
}

CUresult cuEventQuery(CUevent event) {
  return entry(__func__, [&] { require_reached(LockedGpu()->events.get(event).time); });
}

CUresult cuEventSynchronize(CUevent handle) {
  return entry(__func__, [&] {
    const CUevent_st event = LockedGpu()->events.get(handle);
    ContextInfo context;
    simulated_gpu_driver()->describe_context(nullptr, context);
    const Origin origin{context.device, context.id, kNoId, current_correlation()};
    synchronise({CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE, origin, event.id},
                event.time);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return entry(__func__, [&] {
    const LockedGpu gpu;
    for (CUevent handle : {start, end}) {
      const CUevent_st& event = gpu->events.get(handle);
      require(event.timed && event.time != 0, CUDA_ERROR_INVALID_HANDLE);
      require_reached(event.time);
    }
    out(milliseconds) = static_cast<float>(static_cast<int64_t>(end->time - start->time)) / 1e6F;
  });
}

}  // extern "C"

SIMULATED_GPU_ALIAS(cuStreamDestroy, cuStreamDestroy_v2);
SIMULATED_GPU_ALIAS(cuEventDestroy, cuEventDestroy_v2);
SIMULATED_GPU_ALIAS(cuEventElapsedTime_v2, cuEventElapsedTime);
