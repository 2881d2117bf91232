#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/os/files.h"

struct ssl_ctx_st;
struct ssl_st;

namespace kernwire::http {

using TlsContext = std::shared_ptr<ssl_ctx_st>;
// Throws Error, naming the file at fault.
TlsContext load_tls_context(const std::string& certificate_file, const std::string& key_file);

// A connected, non-blocking socket, with TLS if there is a context. Deadlines are monotonic.
class Stream {
 public:
  Stream(int socket, const TlsContext& tls);

  // 0 once the peer has gone, or the deadline has passed.
  size_t read(std::span<char> buffer, int64_t deadline);
  size_t write(std::string_view data, int64_t deadline);
  bool is_closed() const;
  // Ends our side, and discards what the peer still sends. Closing with bytes unread would reset
  // the connection, and lose the reply on its way.
  void finish(int64_t deadline);

 private:
  template <typename Transfer>
  size_t retry(short plain_event, int64_t deadline, const Transfer& transfer);

  int socket_;
  std::shared_ptr<ssl_st> tls_;
};

}  // namespace kernwire::http
