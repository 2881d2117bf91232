// Names of NVIDIA's enumerators, taken from the toolkit's headers by names.cmake.
#pragma once

#include <cupti_callbacks.h>

#include <cstdint>
#include <string_view>

namespace simulated_gpu {

// Each gives null for a value that the headers do not list.
const char* callback_name(CUpti_CallbackDomain domain, uint32_t id);
const char* cupti_result_name(uint32_t result);
const char* driver_result_name(uint32_t result);
const char* runtime_result_name(uint32_t result);

// The callback id of an API function, or 0. A runtime function is named without its version
// suffix, and gets the id of its newest version.
uint32_t callback_id(CUpti_CallbackDomain domain, std::string_view function);

}  // namespace simulated_gpu
