#pragma once

#include <cupti_result.h>

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "agent/probe/profiler_calls.h"

namespace kernwire::probe {

// Why counters can't be collected. A failure that we detect ourselves uses the nearest CUPTI result
// code.
struct ProfilerFailure : std::runtime_error {
  ProfilerFailure(CUptiResult result, const std::string& text)
      : std::runtime_error(text), result(result) {}

  CUptiResult result;
};

// The counter functions of one libcupti. Everything here throws ProfilerFailure. Thread-safe.
class ProfilerLibrary {
 public:
  // The library stays loaded for good.
  explicit ProfilerLibrary(const std::string& path);

  template <typename Call>
  CUptiResult attempt(Call& call) const {
    return functions_.at(Call::kName)(&call);
  }

  // Returns the structure, with its outputs filled in.
  template <typename Call>
  Call operator()(Call call) const {
    if (const CUptiResult result = attempt(call); result != CUPTI_SUCCESS) {
      throw failure(result, Call::kName);
    }
    return call;
  }

  // Every chip that this CUPTI knows. This needs no GPU.
  std::vector<std::string> chips() const;
  // Of a GPU that can be profiled. The driver must have been initialised.
  std::string chip_of(CUdevice device) const;

 private:
  ProfilerFailure failure(CUptiResult result, const char* call) const;

  std::map<std::string_view, CUptiResult (*)(void*)> functions_;
  decltype(&cuptiGetResultString) get_result_string_ = nullptr;
};

}  // namespace kernwire::probe
