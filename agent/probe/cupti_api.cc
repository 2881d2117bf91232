#include "agent/probe/cupti_api.h"

#include <dlfcn.h>

namespace kernwire::probe {

std::string CuptiApi::load(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) return dlerror();
  std::string fault;
  const auto bind_if_there = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
  };
  const auto bind = [&](auto& function, const char* name) {
    bind_if_there(function, name);
    if (function == nullptr && fault.empty()) fault = path + " has no " + name;
  };
  bind(get_version, "cuptiGetVersion");
  bind(get_result_string, "cuptiGetResultString");
  bind(get_callback_name, "cuptiGetCallbackName");
  bind(get_timestamp, "cuptiGetTimestamp");
  bind(set_thread_id_type, "cuptiSetThreadIdType");
  bind(subscribe, "cuptiSubscribe");
  bind(enable_callback, "cuptiEnableCallback");
  bind(set_attribute, "cuptiActivitySetAttribute");
  bind(register_callbacks, "cuptiActivityRegisterCallbacks");
  bind(enable, "cuptiActivityEnable");
  bind(flush_all, "cuptiActivityFlushAll");
  bind(get_next_record, "cuptiActivityGetNextRecord");
  bind(get_dropped_records, "cuptiActivityGetNumDroppedRecords");
  bind(get_context_id, "cuptiGetContextId");
  bind(get_device_id, "cuptiGetDeviceId");
  bind(get_stream_id, "cuptiGetStreamIdEx");
  bind(compute_capability_supported, "cuptiComputeCapabilitySupported");
  bind_if_there(enable_runtime_call, "cuptiActivityEnableRuntimeApi");
  bind_if_there(enable_driver_call, "cuptiActivityEnableDriverApi");
  bind_if_there(enable_all_sync_records, "cuptiActivityEnableAllSyncRecords");
  bind_if_there(subscribe_with_name, "cuptiSubscribe_v2");
  return fault;
}

std::string CuptiApi::result_name(CUptiResult result) const {
  const char* name = nullptr;
  if (get_result_string(result, &name) == CUPTI_SUCCESS && name != nullptr) return name;
  return "error " + std::to_string(result);
}

}  // namespace kernwire::probe
