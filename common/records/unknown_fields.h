// A newer Kernwire may send tables, columns and options that this one has never heard of. Protobuf
// passes over them in silence, so whoever would store or obey a message checks it here first.
#pragma once

#include <optional>
#include <string>

#include "common/os/error.h"

namespace google::protobuf {
class Message;
}

namespace kernwire {

// The first field or enum value, at any depth, that this build does not know, as in "field 21 of
// Batch". A field whose number is reserved is known: it was retired on purpose.
std::optional<std::string> find_unknown_field(const google::protobuf::Message& message);

// Its code is kPrecondition, which makes a sender keep its batches and try again.
class UnknownFieldError : public Error {
 public:
  explicit UnknownFieldError(const std::string& cause)
      : Error(ErrorCode::kPrecondition, cause + " Upgrade Kernwire."), cause_(cause) {}

  // The message to give a sender. It says that the collector is the one that needs the upgrade.
  std::string from_collector() const {
    return cause_.what() +
           std::string(" Upgrade the collector; for the local one, run `kernwire shutdown`.");
  }

 private:
  std::runtime_error cause_;  // unlike a string, copying it can't throw
};

// Throws UnknownFieldError if there is one. `subject` names the message, as in "batch 7".
void refuse_unknown_fields(const google::protobuf::Message& message, const std::string& subject);

}  // namespace kernwire
