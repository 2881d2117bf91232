#pragma once

#include <memory>

#include "kernwire/internal/foreground.pb.h"
#include "kernwire/v1/collector.pb.h"

namespace kernwire {

// The message for a sender that gives up on a collector that reported no trouble.
constexpr const char* kStalledUpload =
    "the collector answers, but has stored nothing for a minute.";

// One source's upload: a request, then its reply, in turn.
class UploadChannel {
 public:
  virtual ~UploadChannel() = default;

  // Throws Error, after which the channel is spent.
  virtual v1::UploadReply exchange(const v1::UploadRequest& request) = 0;
  // Makes a blocked exchange() throw. Callable from any thread.
  virtual void cancel() = 0;
};

// Throws Error.
std::unique_ptr<UploadChannel> open_upload(const internal::Endpoint& collector);

}  // namespace kernwire
