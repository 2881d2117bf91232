#include "common/import/staged_upload.h"

namespace kernwire::readers {
namespace {

constexpr size_t kRequestBytes = 2 << 20;

v1::UploadRequest staged_request() {
  v1::UploadRequest request;
  request.set_staged(true);
  return request;
}

}  // namespace

StagedUpload::StagedUpload(ParentLink& parent) : parent_(parent) {
  parent_.exchange(staged_request());
}

v1::UploadReply StagedUpload::begin(const v1::SourceHeader& header) {
  v1::UploadRequest request = staged_request();
  *request.mutable_header() = header;
  v1::UploadReply reply = parent_.exchange(std::move(request));
  had_ = reply.received();
  return reply;
}

void StagedUpload::send(const std::function<std::optional<v1::EncodedBatch>()>& next) {
  for (bool has_more = true; has_more;) {
    v1::UploadRequest request = staged_request();
    for (size_t bytes = 0; has_more && bytes < kRequestBytes;) {
      std::optional<v1::EncodedBatch> batch = next();
      has_more = batch.has_value();
      if (!batch || batch->sequence() <= had_) continue;
      bytes += batch->zstd().size();
      *request.add_batches() = std::move(*batch);
    }
    if (!request.batches().empty()) parent_.post(std::move(request));
  }
}

void StagedUpload::finish() {
  parent_.exchange({});
}

}  // namespace kernwire::readers
