#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/os/files.h"

namespace kernwire::cli {

// 32 bytes that follow from `salt` and the contents of these regular files. Throws Error.
std::string content_digest(const std::vector<fs::path>& files, std::string_view salt);

}  // namespace kernwire::cli
