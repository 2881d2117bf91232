#pragma once

#include <memory>
#include <string>

#include "server/api/collector.h"

namespace kernwire::web {

struct SiteOptions {
  std::string address;  // none for the local collector, which listens when `kernwire ui` asks
  std::string certificate_file;
  std::string key_file;
  std::string public_url;
};

// Serves the web page and its API, and makes the links for the collector's OpenUi.
class Site {
 public:
  // Throws Error if it can't listen as asked.
  Site(server::Store& store, const server::Access& access, server::Collector& collector,
       const SiteOptions& options = {}, const std::string& grpc_address = {});
  ~Site();

  // How long it has been since a signed-in page made a call.
  int64_t idle_ns() const;

 private:
  class Implementation;
  std::shared_ptr<Implementation> implementation_;
};

}  // namespace kernwire::web
