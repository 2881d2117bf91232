#pragma once

#include "server/api/collector.h"
#include "server/pool/caretaker.h"
#include "server/pool/identity.h"
#include "server/pool/pooled_store.h"

namespace kernwire::server {

// Everything that a collector in a pool has in addition to, or instead of, a lone collector's
// parts.
class Pool {
 public:
  // Joins it. Only `data`/pool is used. Throws Error.
  Pool(const fs::path& data, const PoolOptions& options);

  Store& store() { return store_; }
  Readiness readiness() const { return store_.readiness(); }
  const FleetParts& fleet_parts() const { return parts_; }

 private:
  void trim_derived_caches();

  const int64_t derived_cache_bytes_;
  PooledStore store_;
  FleetParts parts_;
  std::optional<Caretaker> caretaker_;
  Periodic trying_bucket_{5 * kSecond, [this] { try_bucket(store_.bucket()); }};
  Periodic trimming_{5 * kSecond, [this] { trim_derived_caches(); }, 20};
};

}  // namespace kernwire::server
