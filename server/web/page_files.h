#pragma once

#include <optional>

#include "server/http/server.h"

namespace kernwire::web {

// The file of the bundled page that is at this path, if any.
std::optional<http::Response> page_file(const std::string& path);

}  // namespace kernwire::web
