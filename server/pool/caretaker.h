#pragma once

#include "server/base/backoff.h"
#include "server/pool/pooled_store.h"

namespace kernwire::server {

// A pool's upkeep, which its eldest collector does: it writes manifests, clears up after dead
// collectors, and deletes the files that the catalogue does not list. Each step is safe if two
// collectors do it at once.
class Caretaker {
 public:
  Caretaker(PooledStore& store, int64_t grace_ns) : store_(store), grace_ns_(grace_ns) {}
  ~Caretaker() { stopping_ = true; }

 private:
  void tend();
  // True if files may have been left behind.
  bool clear_up_after_the_dead();
  void unlist_removed_sources();
  void write_manifests();
  void delete_retired_files();
  void look_for_orphans();

  PooledStore& store_;
  SqlDatabase& db_ = store_.database();
  const int64_t grace_ns_;
  std::atomic<bool> stopping_ = false;
  std::atomic<int64_t> next_search_at_ = 0;
  bool awaits_upgrades_ = true;  // of the other collectors
  // Our own back-off. Periodic's would be reset whenever the failure makes another collector the
  // caretaker for a while.
  Backoff search_retries_{2 * kSecond, 600 * kSecond};
  Periodic tending_{kSecond, [this] { tend(); }, 1};
  // On a separate thread, since listing a large bucket takes minutes.
  Periodic searching_{kSecond, [this] { look_for_orphans(); }, 1};
};

}  // namespace kernwire::server
