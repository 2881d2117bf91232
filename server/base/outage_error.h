#pragma once

#include <string>

#include "common/os/error.h"

namespace kernwire::server {

// Begins the message of a collector whose disk, catalogue or bucket fails it.
inline std::string cannot_use(const std::string& what, const std::string& cause) {
  return "the collector cannot use " + what + " (" + cause + ").";
}

// A pool's catalogue or bucket is away. Whoever found that out has logged it.
class OutageError : public Error {
 public:
  explicit OutageError(const std::string& message) : Error(ErrorCode::kUnavailable, message) {}
};

}  // namespace kernwire::server
