#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace kernwire {

// The values are gRPC's status codes, so that an error crosses the wire unchanged.
enum class ErrorCode {
  kCancelled = 1,
  kInvalid = 3,
  kTimeout = 4,
  kNotFound = 5,
  kExists = 6,
  kDenied = 7,
  kExhausted = 8,
  kPrecondition = 9,
  kInternal = 13,
  kUnavailable = 14,
  kUnauthenticated = 16,
};

// The message is for the user: what happened, why, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// A fault in the command line itself, which has an exit status of its own.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string& message) : Error(ErrorCode::kInvalid, message) {}
};

std::string errno_text(int error_number);

// Throws "ACTION: REASON" for the current errno.
[[noreturn]] void throw_errno(std::string_view action);

}  // namespace kernwire
