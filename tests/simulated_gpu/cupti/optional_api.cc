// Entry points that only later releases have.
#include <cupti.h>

#include <cstdio>

#include "tests/simulated_gpu/cupti/cupti_tracer.h"
#include "tests/simulated_gpu/cupti/since.h"

using namespace simulated_gpu;

namespace {

// CUpti_SubscriberParams, which the 12.x headers lack.
struct SubscriberParameters {
  size_t struct_size;
  const char* name;
  char* rival_name;
  size_t rival_name_size;
};

CUptiResult get_error_message(CUptiResult result, const char** text) {
  return cuptiGetResultString(result, text);
}

template <CUpti_CallbackDomain kDomain>
CUptiResult enable_api(CUpti_CallbackId id, uint8_t on) {
  CuptiTracer& tracer = CuptiTracer::instance();
  const CUptiResult connected = tracer.connect();
  return connected == CUPTI_SUCCESS ? tracer.enable_api(kDomain, id, on != 0) : connected;
}

CUptiResult enable_all_sync_records(uint8_t on) {
  CuptiTracer::instance().records_unfinished_polls = on != 0;
  return CuptiTracer::instance().connect();
}

// Hardware trace needs a Blackwell GPU.
CUptiResult enable_hardware_trace(uint8_t /*on*/) {
  return CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult subscribe_v2(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data,
                         SubscriberParameters* parameters) {
  if (parameters != nullptr && parameters->struct_size != sizeof(SubscriberParameters)) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  const CUptiResult result = cuptiSubscribe(handle, callback, data);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && parameters != nullptr &&
      parameters->rival_name != nullptr) {
    std::snprintf(parameters->rival_name, parameters->rival_name_size, "Simulated subscriber");
  }
  return result;
}

}  // namespace

SIMULATED_CUPTI_SINCE(kCupti12_2, cuptiGetErrorMessage, get_error_message);
SIMULATED_CUPTI_SINCE(kCupti12_6, cuptiActivityEnableDriverApi,
                      enable_api<CUPTI_CB_DOMAIN_DRIVER_API>);
SIMULATED_CUPTI_SINCE(kCupti12_6, cuptiActivityEnableRuntimeApi,
                      enable_api<CUPTI_CB_DOMAIN_RUNTIME_API>);
SIMULATED_CUPTI_SINCE(kCupti12_8, cuptiActivityEnableAllSyncRecords, enable_all_sync_records);
SIMULATED_CUPTI_SINCE(kCupti12_8, cuptiActivityEnableHWTrace, enable_hardware_trace);
SIMULATED_CUPTI_SINCE(kCupti13_0, cuptiSubscribe_v2, subscribe_v2);
