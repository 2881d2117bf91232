// What keeps other web sites away from the collector, beyond its tokens.
#pragma once

#include <set>
#include <string>

#include "server/http/server.h"

namespace kernwire::web {

struct Url {
  bool is_https = false;
  std::string host;  // in lower case; an IPv6 address keeps its brackets
  int port = 0;
  std::string path;  // ends in a slash

  // Empty if the text is not an http or https URL, or has more than these parts.
  static std::optional<Url> parse(const std::string& text);
  bool has_origin_of(const Url& other) const;
};

class Guards {
 public:
  // `names` are the collector's own, and `public_url` is where a proxy serves it.
  Guards(const std::set<std::string>& names, std::optional<Url> public_url);

  // Against DNS rebinding: a name that anyone else could point here is refused. Any port will do,
  // as a forward changes it. These two throw Error.
  void check_host(const http::Request& request) const;
  void check_same_origin(const http::Request& request) const;

 private:
  std::set<std::string> names_;
  std::optional<Url> public_url_;
};

void add_protective_headers(http::Response& response);

}  // namespace kernwire::web
