#pragma once

#include <atomic>

#include "server/base/periodic.h"
#include "server/fleet/live_sources.h"
#include "server/store/store.h"

namespace kernwire::server {

// A limit of 0 is none.
struct StoragePolicy {
  int64_t keep_for_ns = 0;
  int64_t keep_bytes = 0;
  int64_t quota_bytes = 0;  // for each user
  std::map<std::string, int64_t> user_quota_bytes;
  int64_t seal_after_ns = Journal::kDefaultSealAge;
  std::optional<int64_t> min_free_bytes;  // by default, it follows from the disk's size

  // Retention takes only what is sealed.
  int64_t seal_age_ns() const {
    return keep_for_ns > 0 ? std::min(seal_after_ns, keep_for_ns / 2) : seal_after_ns;
  }
};

// Deletes the oldest data as the policy says, and knows who is over their quota. Thread-safe.
class Retention {
 public:
  Retention(Store& store, const LiveSources& live, StoragePolicy policy);

  // Waits for a sweep that is under way. Only one thread may call it.
  void set_policy(StoragePolicy policy);

  // Throws Error if the user may store no more, or the disk is down to its reserve.
  void require_room(const std::string& user);
  void count_stored(const std::string& user, int64_t bytes);

  // This also runs by itself every few seconds.
  void sweep(int64_t now_ns);
  int64_t expired_bytes() const { return expired_bytes_; }

 private:
  void require_free_disk(std::optional<int64_t> min_free_bytes) const;
  bool may_go_whole(const SessionUsage& session, int64_t now_ns) const;
  void remove(const SessionUsage& session, const char* reason);

  Store& store_;
  const LiveSources& live_;
  StoragePolicy policy_;  // changes under mutex_, and with no sweep under way
  std::atomic<int64_t> expired_bytes_ = 0;

  std::mutex mutex_;
  std::map<std::string, int64_t> bytes_by_user_;
  int64_t fresh_until_ = 0;  // bytes_by_user_ starts to age at this time

  std::optional<Periodic> sweeping_;
};

}  // namespace kernwire::server
