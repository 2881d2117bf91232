#pragma once

#include <string>

namespace kernwire {

constexpr int kDefaultPort = 7117;

// Adds the default port to a bare host. Throws Error for what is no HOST:PORT.
std::string normalise_address(const std::string& address);

}  // namespace kernwire
