#pragma once

#include <cupti.h>

#include <string>

namespace kernwire::probe {

// The CUPTI functions that we call. Unless it says otherwise, each exists from 12.1 on.
struct CuptiApi {
  // Returns what is wrong, or nothing. The library stays loaded for good.
  std::string load(const std::string& path);
  std::string result_name(CUptiResult result) const;

  decltype(&cuptiGetVersion) get_version;
  decltype(&cuptiGetResultString) get_result_string;
  decltype(&cuptiGetCallbackName) get_callback_name;
  decltype(&cuptiGetTimestamp) get_timestamp;
  decltype(&cuptiSetThreadIdType) set_thread_id_type;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiEnableCallback) enable_callback;
  decltype(&cuptiActivitySetAttribute) set_attribute;
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks;
  decltype(&cuptiActivityEnable) enable;
  decltype(&cuptiActivityFlushAll) flush_all;
  decltype(&cuptiActivityGetNextRecord) get_next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) get_dropped_records;
  decltype(&cuptiGetContextId) get_context_id;
  decltype(&cuptiGetDeviceId) get_device_id;
  decltype(&cuptiGetStreamIdEx) get_stream_id;
  decltype(&cuptiComputeCapabilitySupported) compute_capability_supported;
  // Null before 12.5.
  CUptiResult (*enable_runtime_call)(CUpti_CallbackId, uint8_t);
  CUptiResult (*enable_driver_call)(CUpti_CallbackId, uint8_t);
  // Null before 12.8.
  CUptiResult (*enable_all_sync_records)(uint8_t);
  // Null before 13.0.
  CUptiResult (*subscribe_with_name)(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*, void*);
};

constexpr uint32_t kOldestCuptiVersion = 18;  // 12.1
constexpr uint32_t kCupti13 = 130000;

}  // namespace kernwire::probe
