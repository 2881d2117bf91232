// CUPTI's entry points.
#include <cupti.h>

#include <csignal>

#include "tests/simulated_gpu/common/clock.h"
#include "tests/simulated_gpu/common/names.h"
#include "tests/simulated_gpu/common/settings.h"
#include "tests/simulated_gpu/cupti/cupti_clock.h"
#include "tests/simulated_gpu/cupti/cupti_tracer.h"
#include "tests/simulated_gpu/cupti/records.h"
#include "tests/simulated_gpu/cupti/version.h"

using namespace simulated_gpu;

namespace {

// Runs `body` on the tracer, unless there is no driver that suits this release.
template <typename Body>
CUptiResult with_driver(const Body& body) {
  CuptiTracer& tracer = CuptiTracer::instance();
  const CUptiResult connected = tracer.connect();
  return connected == CUPTI_SUCCESS ? body(tracer) : connected;
}

template <typename T, typename Value>
CUptiResult give(T* output, Value value) {
  if (output == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  *output = static_cast<T>(value);
  return CUPTI_SUCCESS;
}

CUptiResult give_context_field(CUcontext context, uint32_t ContextInfo::* field, uint32_t* output) {
  return with_driver([&](CuptiTracer& tracer) {
    ContextInfo info;
    if (!tracer.driver().describe_context(context, info)) return CUPTI_ERROR_INVALID_CONTEXT;
    return give(output, info.*field);
  });
}

constexpr uint32_t kPerThreadBuffers = 9;  // Not in 12.1 or 12.2.

bool exists(CUpti_ActivityAttribute attribute) {
  return static_cast<uint32_t>(attribute) < kPerThreadBuffers || cupti_version() >= kCupti12_4;
}

// The two attributes that change what the stand-in does, both one byte. Null for the others.
std::atomic<bool>* find_switch(Buffers& buffers, CUpti_ActivityAttribute attribute) {
  if (attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER) return &buffers.client_zeroes;
  return static_cast<uint32_t>(attribute) == kPerThreadBuffers ? &buffers.per_thread : nullptr;
}

}  // namespace

extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  if (settings().faults.crash_on_version) std::raise(SIGSEGV);
  return give(version, cupti_version());
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  const char* name = cupti_result_name(result);
  const CUptiResult given = give(text, name == nullptr ? "<unknown>" : name);
  return name == nullptr ? CUPTI_ERROR_INVALID_PARAMETER : given;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** text) {
  const char* name = callback_name(domain, id);
  const CUptiResult given = give(text, name);
  return name == nullptr ? CUPTI_ERROR_INVALID_PARAMETER : given;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  const bool is_early = settings().faults.early_clock && !CuptiTracer::instance().driver_is_ready();
  return give(timestamp, is_early ? now_ns() : cupti_time(now_ns()));
}

CUptiResult cuptiComputeCapabilitySupported(int major, int minor, int* supported) {
  const int capability = major * 10 + minor;
  const int oldest = cupti_version() >= kCupti13_0 ? 75 : 50;
  const int newest = cupti_version() >= kCupti12_8 ? 121 : 90;
  return give(supported,
              !settings().faults.unsupported_gpu && capability >= oldest && capability <= newest);
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  return with_driver([&](CuptiTracer& tracer) {
    if (type > CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM) return CUPTI_ERROR_NOT_SUPPORTED;
    tracer.thread_id_type = type;
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType* type) {
  return with_driver([&](CuptiTracer& tracer) { return give(type, tracer.thread_id_type.load()); });
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t* id) {
  if (context == nullptr) return CUPTI_ERROR_INVALID_CONTEXT;
  return give_context_field(context, &ContextInfo::id, id);
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t* id) {
  return give_context_field(context, &ContextInfo::device, id);
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread,
                               uint32_t* id) {
  return with_driver([&](CuptiTracer& tracer) {
    if (stream == nullptr && per_thread != 0) stream = CU_STREAM_PER_THREAD;
    uint32_t found = 0;
    if (!tracer.driver().describe_stream(context, stream, found)) return CUPTI_ERROR_INVALID_STREAM;
    return give(id, found);
  });
}

CUptiResult cuptiGetStreamId(CUcontext context, CUstream stream, uint32_t* id) {
  return cuptiGetStreamIdEx(context, stream, 0, id);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback,
                           void* data) {
  return with_driver(
      [&](CuptiTracer& tracer) { return tracer.subscriber().subscribe(handle, callback, data); });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  return with_driver([&](CuptiTracer& tracer) { return tracer.subscriber().unsubscribe(handle); });
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return with_driver(
      [&](CuptiTracer& tracer) { return tracer.subscriber().enable(handle, domain, id, on != 0); });
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain) {
  return with_driver([&](CuptiTracer& tracer) {
    return tracer.subscriber().enable_domain(handle, domain, on != 0);
  });
}

CUptiResult cuptiEnableAllDomains(uint32_t on, CUpti_SubscriberHandle handle) {
  return with_driver(
      [&](CuptiTracer& tracer) { return tracer.subscriber().enable_all(handle, on != 0); });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* size,
                                      void* value) {
  return with_driver([&](CuptiTracer& tracer) {
    if (!exists(attribute) || size == nullptr || value == nullptr)
      return CUPTI_ERROR_INVALID_PARAMETER;
    if (*size == 0) return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
    if (auto* setting = find_switch(tracer.buffers(), attribute)) {
      *setting = *static_cast<const uint8_t*>(value) != 0;
    }
    return CUPTI_SUCCESS;
  });
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t* size,
                                      void* value) {
  return with_driver([&](CuptiTracer& tracer) {
    const auto* setting = find_switch(tracer.buffers(), attribute);
    if (setting == nullptr) return CUPTI_ERROR_NOT_SUPPORTED;
    if (!exists(attribute) || size == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
    if (*size == 0) return CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT;
    *size = 1;
    return give(static_cast<uint8_t*>(value), setting->load());
  });
}

// Succeeds even without a driver, as the real one does.
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  CuptiTracer::instance().buffers().set_client({request, complete});
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return with_driver([&](CuptiTracer& tracer) { return tracer.enable_kind(kind, true); });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return with_driver([&](CuptiTracer& tracer) { return tracer.enable_kind(kind, false); });
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  return with_driver([&](CuptiTracer& tracer) {
    return tracer.flush((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0);
  });
}

// A period delivers only full, finished buffers, which the worker does promptly in any case.
CUptiResult cuptiActivityFlushPeriod(uint32_t /*milliseconds*/) {
  return CuptiTracer::instance().connect();
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/,
                                              size_t* dropped) {
  if (dropped == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  if (const uint32_t fault = settings().faults.drop_count_result; fault != 0) {
    return static_cast<CUptiResult>(fault);
  }
  return give(dropped, CuptiTracer::instance().buffers().dropped.exchange(0));
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  if (buffer == nullptr || record == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  size_t offset = 0;
  if (*record != nullptr) {
    offset = reinterpret_cast<uint8_t*>(*record) - buffer + record_stride((*record)->kind);
  }
  if (offset + sizeof(CUpti_ActivityKind) > size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  auto* next = reinterpret_cast<CUpti_Activity*>(buffer + offset);
  const size_t stride = record_stride(next->kind);
  if (stride == 0) {
    return cupti_version() <= kCupti12_2 ? CUPTI_ERROR_UNKNOWN : CUPTI_ERROR_INVALID_KIND;
  }
  if (offset + stride > size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return give(record, next);
}

}  // extern "C"
