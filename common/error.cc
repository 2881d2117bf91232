#include "common/error.h"

#include <cerrno>
#include <system_error>

namespace kernwire {

std::string errno_text(int error_number) {
  return std::generic_category().message(error_number);
}

void throw_errno(std::string_view action) {
  const int number = errno;
  const bool full = number == ENOSPC || number == EDQUOT;
  throw Error(full ? ErrorCode::kExhausted : ErrorCode::kInternal,
              std::string(action) + ": " + errno_text(number));
}

}  // namespace kernwire
