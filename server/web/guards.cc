#include "server/web/guards.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/os/error.h"
#include "common/text/letter_case.h"
#include "common/text/text.h"

namespace kernwire::web {
namespace {

// Whether the host is one that no public DNS zone can point elsewhere.
bool is_beyond_dns(const std::string& host) {
  in_addr address{};
  return host.starts_with('[') || inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         host.find('.') == std::string::npos || host.ends_with(".localhost");
}

}  // namespace

std::optional<Url> Url::parse(const std::string& text) {
  static const RE2 kUrl(
      R"((?i)http(s?)://([\w.-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?(/[\w.~%/@:+=,-]*)?)");
  std::string secure;
  std::string port;
  Url url;
  if (!RE2::FullMatch(text, kUrl, &secure, &url.host, &port, &url.path)) return std::nullopt;
  url.is_https = !secure.empty();
  url.host = lower_case(url.host);
  url.port = static_cast<int>(parse_integer(port).value_or(url.is_https ? 443 : 80));
  if (!url.path.ends_with('/')) url.path += '/';
  return url.port <= 65535 ? std::optional(url) : std::nullopt;
}

bool Url::has_origin_of(const Url& other) const {
  return is_https == other.is_https && host == other.host && port == other.port;
}

Guards::Guards(const std::set<std::string>& names, std::optional<Url> public_url)
    : public_url_(std::move(public_url)) {
  for (const std::string& name : names) names_.insert(lower_case(name));
  if (public_url_) names_.insert(public_url_->host);
}

void Guards::check_host(const http::Request& request) const {
  const auto url = Url::parse("http://" + request.header("host"));
  if (url && url->path == "/" && (is_beyond_dns(url->host) || names_.contains(url->host))) return;
  throw Error(ErrorCode::kDenied,
              fmt::format("this collector does not answer to the name '{}'. Use its IP address or "
                          "localhost, or give kernwire-server that name with --http-url.",
                          printable(request.header("host").substr(0, 255))));
}

void Guards::check_same_origin(const http::Request& request) const {
  const std::string site = request.header("sec-fetch-site");
  bool is_own = site.empty() || site == "same-origin";
  if (is_own && request.headers.contains("origin")) {
    const auto origin = Url::parse(request.header("origin"));
    // A proxy may have taken TLS off, so the scheme is the origin's.
    const auto own =
        Url::parse((origin && origin->is_https ? "https://" : "http://") + request.header("host"));
    is_own = origin && ((own && origin->has_origin_of(*own)) ||
                        (public_url_ && origin->has_origin_of(*public_url_)));
  }
  if (is_own) return;
  throw Error(ErrorCode::kDenied,
              "this request came from another web site. If the page is behind a proxy, give "
              "kernwire-server its address with --http-url.");
}

void add_protective_headers(http::Response& response) {
  response.headers.insert({
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
       "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
       "require-trusted-types-for 'script'"},
      {"Cache-Control", "no-store"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"X-Frame-Options", "DENY"},
  });
}

}  // namespace kernwire::web
