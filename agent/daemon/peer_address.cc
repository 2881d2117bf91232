#include "agent/daemon/peer_address.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "common/os/host.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

using Addresses = std::vector<std::string>;

std::string text_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
              text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

// Of the interfaces that lead to other hosts, IPv4 first.
Addresses own_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  Addresses found;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family ||
          (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) {
        continue;
      }
      std::string text = text_of(each->ifa_addr);
      const bool is_link_local = text.starts_with("169.254.") || text.starts_with("fe80:");
      if (!is_link_local) found.push_back(std::move(text));
    }
  }
  return found;
}

// For each address of `host`, the address that this host would send from. If `host` is this host,
// that is the same address. Connecting a datagram socket only looks up the route.
Addresses sources_towards(const std::string& host) {
  constexpr const char* kAnyPort = "9";
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), kAnyPort, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  Addresses sources;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const UniqueFd route(socket(each->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_storage storage{};
    auto* source = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    if (connect(route.get(), each->ai_addr, each->ai_addrlen) == 0 &&
        getsockname(route.get(), source, &size) == 0) {
      sources.push_back(text_of(source));
    }
  }
  return sources;
}

std::string host_of(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

}  // namespace

std::string address_for_peers(const std::string& collectors) {
  const Addresses own = own_addresses();
  if (own.size() <= 1) return own.empty() ? "" : own.front();
  // In a cluster, the host's name resolves to its address on the network that is meant for jobs.
  for (const std::string& host : {host_name(), host_of(split(collectors, ',').front())}) {
    const auto best = std::ranges::find_first_of(own, sources_towards(host));
    if (best != own.end()) return *best;
  }
  return own.front();
}

}  // namespace kernwire::agent
