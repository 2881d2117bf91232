#pragma once

#include <atomic>

#include "kernwire/v1/web.pb.h"
#include "server/api/collector.h"
#include "server/http/server.h"

namespace kernwire::web {

// Where `kernwire` finds a shared collector. It finds the local one by its store.
struct OwnEndpoint {
  std::string address;
  std::string authority_der;
};

// Takes files from the page, and has `kernwire import` add them with the caller's own token. So
// the collector parses no foreign format, and grants nothing that the CLI lacks. Thread-safe.
class Importer {
 public:
  explicit Importer(server::Store& store) : store_(store) {}

  void set_endpoint(OwnEndpoint endpoint);
  // Throws Error.
  v1::Imported import(const server::Call& call, const http::Request& request);

 private:
  v1::Imported run_cli(const server::Call& call, const fs::path& folder,
                       const std::vector<std::string>& arguments);

  server::Store& store_;
  std::mutex mutex_;
  OwnEndpoint endpoint_;
  std::atomic<int> running_ = 0;
};

}  // namespace kernwire::web
