#pragma once

#include "server/pool/bucket.h"
#include "server/pool/trino_options.h"

namespace kernwire::server {

struct PoolOptions {
  // With the time that sealing takes, a batch is then safe within 15 s.
  static constexpr int64_t kDefaultSealAge = 10 * kSecond;

  std::string catalogue;  // postgresql://…
  BucketOptions bucket;
  int64_t cache_bytes = int64_t{10} << 30;
  // How long a file stays after the catalogue has unlisted it.
  int64_t grace_ns = 15 * 60 * kSecond;
  // The longest span of time that compaction puts in one segment, since retention deletes whole
  // segments.
  int64_t longest_segment_ns = 3600 * kSecond;
  TrinoOptions trino;

  // A tenth is for the timeline's indexes and the summaries.
  int64_t derived_cache_bytes() const { return cache_bytes / 10; }
};

}  // namespace kernwire::server
