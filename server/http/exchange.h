#pragma once

#include "server/http/server.h"
#include "server/http/stream.h"

namespace kernwire::http {

// Answers one connection's requests until it ends. It is busy unless it waits for the client.
void serve_connection(Stream& stream, const std::string& peer, int64_t patience_ns,
                      const Handler& handler, const std::function<void(bool)>& set_busy);

}  // namespace kernwire::http
