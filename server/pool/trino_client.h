#pragma once

#include <functional>

#include "kernwire/v1/table.pb.h"
#include "server/pool/http_client.h"

namespace kernwire::server {

// Trino's client protocol, on the public tables. Thread-safe.
class TrinoClient {
 public:
  // A user and password in the URL are sent as basic authentication. Throws Error.
  explicit TrinoClient(const std::string& url);

  const std::string& url() const { return url_.base; }
  // Throws kDenied for what Trino's access rules refuse, and kInvalid for other faults of the SQL.
  // `check` is called every second or so, and throws to cancel.
  void run(const std::string& user, const std::string& sql, const std::function<void()>& check,
           const std::function<void(const v1::TablePart&)>& on_part);

 private:
  std::string exchange(const HttpClient::Request& request, const std::function<void()>& check);

  const HttpClient::Url url_;
  HttpClient http_;
};

}  // namespace kernwire::server
