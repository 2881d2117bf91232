#include "tests/simulated_gpu/common/names.h"

#include <algorithm>
#include <span>

namespace simulated_gpu {
namespace {

struct Name {
  uint32_t value;
  const char* text;
};

// Defines kDriverCalls, kRuntimeCalls, kCuptiResults, kDriverResults and kRuntimeResults.
#include "simulated_gpu_names.inc"

const char* find_name(std::span<const Name> names, uint32_t value) {
  const auto found = std::ranges::find(names, value, &Name::value);
  return found == names.end() ? nullptr : found->text;
}

std::span<const Name> calls_of(CUpti_CallbackDomain domain) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) return kDriverCalls;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) return kRuntimeCalls;
  return {};
}

}  // namespace

const char* callback_name(CUpti_CallbackDomain domain, uint32_t id) {
  return find_name(calls_of(domain), id);
}

const char* cupti_result_name(uint32_t result) {
  return find_name(kCuptiResults, result);
}
const char* driver_result_name(uint32_t result) {
  return find_name(kDriverResults, result);
}
const char* runtime_result_name(uint32_t result) {
  return find_name(kRuntimeResults, result);
}

uint32_t callback_id(CUpti_CallbackDomain domain, std::string_view function) {
  uint32_t id = 0;
  for (const Name& call : calls_of(domain)) {
    std::string_view name = call.text;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) name = name.substr(0, name.rfind("_v"));
    if (name == function) id = call.value;
  }
  // The 12.x headers rename cudaGetDeviceProperties to a _v2 that has no id under that name.
  if (id == 0 && function.ends_with("_v2")) {
    return callback_id(domain, function.substr(0, function.size() - 3));
  }
  return id;
}

}  // namespace simulated_gpu
