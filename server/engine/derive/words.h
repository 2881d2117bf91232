// The keys of the texts that derivations give, and that are in no record.
#pragma once

#include "server/engine/derive/rows.h"
#include "server/engine/derive/tally.h"

namespace kernwire::engine::derive::words {

inline Texts& all() {
  static Texts texts;
  return texts;
}

inline int64_t word(std::string_view text) {
  return all().try_emplace(key_of(text), text).first->first;
}

inline const int64_t kCompute = word("compute"), kCommunication = word("communication"),
                     kCopy = word("copy"), kMemset = word("memset");

inline int64_t of(WorkKind kind) {
  return std::array{kCompute, kCommunication, kCopy, kMemset}[static_cast<size_t>(kind)];
}

// The causes of idle time.
inline const int64_t kSync = word("sync"), kHostLate = word("host_late"),
                     kLatency = word("latency"), kStreamWait = word("stream_wait"),
                     kQueued = word("queued"), kProfiler = word("profiler"),
                     kMigration = word("migration"), kUnknown = word("unknown");

// The rules of advice about blocking calls.
inline const int64_t kApiSync = word("cuda_api_sync"), kMemcpySync = word("cuda_memcpy_sync"),
                     kMemcpyAsync = word("cuda_memcpy_async"),
                     kMemsetSync = word("cuda_memset_sync");

}  // namespace kernwire::engine::derive::words
