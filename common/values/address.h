#pragma once

#include <string>

namespace kernwire {

constexpr int kDefaultPort = 7117;

// Adds the default port to a bare host. Throws Error if the text is not HOST or HOST:PORT.
std::string normalise_address(const std::string& address);
// The same for a comma-separated list, which comes back sorted and without duplicates.
std::string normalise_addresses(const std::string& list);

}  // namespace kernwire
