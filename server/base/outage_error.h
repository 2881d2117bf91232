#pragma once

#include <string>

#include "common/os/error.h"

namespace kernwire::server {

// The start of the message for when the collector's disk, catalogue or bucket fails.
inline std::string cannot_use(const std::string& what, const std::string& cause) {
  return "the collector cannot use " + what + " (" + cause + ").";
}

// A pool's catalogue or bucket is unavailable. The code that found that out has logged it already.
class OutageError : public Error {
 public:
  explicit OutageError(const std::string& message) : Error(ErrorCode::kUnavailable, message) {}
};

}  // namespace kernwire::server
