// A small HTTP/1.1 server. Each connection has a thread, so a handler may block.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "common/os/clock.h"

namespace kernwire::http {

struct Request {
  std::string method;
  std::string path;  // without the query
  std::string peer;
  std::map<std::string, std::string> headers;  // by lower-case name; repeats are joined by commas
  std::optional<uint64_t> content_length;
  // More of the body, or 0 at its end. None is read unless the handler asks. Throws Error.
  std::function<size_t(std::span<char>)> read;
  // Whether the client has gone, or the server is stopping.
  std::function<bool()> abandoned;

  // Empty when it is absent.
  std::string header(const std::string& lower_case_name) const;
  // Throws Error if it is longer than `limit`.
  std::string body(size_t limit) const;
};

struct Response {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  std::map<std::string, std::string> headers;
};

struct ServerOptions {
  std::string address;  // HOST:PORT, or :PORT for every interface
  // PEM files. With them, it serves HTTPS alone.
  std::string certificate_file;
  std::string key_file;
  // At the limit, a new connection displaces the one that has waited longest for its client.
  size_t max_connections = 256;
  // How long to wait for a request's head, and for each 64 KiB of a body or a response.
  int64_t patience_ns = 30 * kSecond;
};

using Handler = std::function<Response(Request&)>;

class Server {
 public:
  // Throws Error if it can't listen there. `handler` is called on many threads at once.
  Server(const ServerOptions& options, Handler handler);
  // Ends every connection, and waits for the handlers.
  ~Server();

  int port() const;
  bool is_on_loopback() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernwire::http
