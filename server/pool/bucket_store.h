#pragma once

#include <list>
#include <map>
#include <mutex>

#include "server/pool/bucket.h"
#include "server/store/segment_store.h"

namespace kernwire::server {

// Segments in a bucket, read through copies in a local cache folder. The cache never exceeds its
// size: the least recently used copies that are not open are deleted to make room.
class BucketStore final : public SegmentStore {
 public:
  // Empties the folder.
  BucketStore(std::shared_ptr<Bucket> bucket, fs::path cache, int64_t cache_bytes);

  void put(const fs::path& file, const std::string& key) override;
  LocalFile open(const std::string& key) override;
  bool forget_copy(const std::string& key) override;
  int64_t room() const override { return cache_bytes_; }
  size_t transfers_at_once() const override { return 8; }
  std::string describe_damage(const std::string& key) const override {
    return "The object " + key + " is missing or has changed in the collector's bucket";
  }
  void remove(const std::string& key) override;
  void list(const std::function<void(const std::vector<std::string>&)>& on_page) override;

 private:
  struct Copy {
    std::string key;
    int64_t bytes;
    std::shared_ptr<void> pin;
  };
  using Copies = std::list<Copy>;

  std::optional<LocalFile> find(const std::string& key);
  // Takes the file over. Empty if there is no room.
  std::optional<LocalFile> keep(const fs::path& file, const std::string& key);
  Copies::iterator evict(Copies::iterator copy);

  const std::shared_ptr<Bucket> bucket_;
  const fs::path cache_;
  const int64_t cache_bytes_;

  std::mutex mutex_;
  Copies copies_;  // the one that was used last comes last
  std::map<std::string, Copies::iterator> by_key_;
  int64_t bytes_ = 0;
};

}  // namespace kernwire::server
