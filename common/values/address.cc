#include "common/values/address.h"

#include <fmt/format.h>

#include <set>

#include "common/os/error.h"
#include "common/text/text.h"

namespace kernwire {

std::string normalise_address(const std::string& address) {
  const size_t colon = address.rfind(':');
  const bool has_port = colon != std::string::npos && !address.ends_with(']');
  const int64_t port = has_port ? parse_integer(address.substr(colon + 1)).value_or(-1) : 0;
  if (address.empty() || address.find_first_of("/ ,") != std::string::npos || port < 0 ||
      port > 65535) {
    throw UsageError("'" + address +
                     "' is not an address. Write it as HOST:PORT, such as hub:7117.");
  }
  return has_port ? address : fmt::format("{}:{}", address, kDefaultPort);
}

std::string normalise_addresses(const std::string& list) {
  std::set<std::string> addresses;
  for (const std::string& piece : split(list, ',')) {
    if (!trim(piece).empty()) addresses.insert(normalise_address(std::string(trim(piece))));
  }
  if (addresses.empty()) return normalise_address(list);  // this throws the usual error
  return fmt::format("{}", fmt::join(addresses, ","));
}

}  // namespace kernwire
