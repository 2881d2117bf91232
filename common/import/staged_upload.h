#pragma once

#include <functional>
#include <optional>

#include "common/import/parent_link.h"

namespace kernwire::readers {

// Sends sources one after another. The collector shows new ones only after finish().
class StagedUpload {
 public:
  explicit StagedUpload(ParentLink& parent);

  ParentLink& parent() { return parent_; }
  // The reply says what the collector has of this source already, and in which session.
  v1::UploadReply begin(const v1::SourceHeader& header);
  // That source's batches. `next` is empty after the last.
  void send(const std::function<std::optional<v1::EncodedBatch>()>& next);
  void finish();

 private:
  ParentLink& parent_;
  uint64_t had_ = 0;
};

}  // namespace kernwire::readers
