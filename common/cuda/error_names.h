// The names of CUDA's error codes, such as cudaErrorInvalidConfiguration.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kernwire {

// The runtime and the driver name their errors differently. Empty for 0 and for an unknown code.
std::optional<std::string> cuda_error_name(bool is_of_runtime, int64_t code);

// The same as an expression that both DuckDB and Trino take, given those for a call's name and
// its result.
std::string cuda_error_name_sql(std::string_view call, std::string_view result);

}  // namespace kernwire
