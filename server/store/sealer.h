#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "server/store/store.h"

namespace kernwire::server {

// Turns journal files into Parquet segments, on a thread of its own. A failure loses nothing: the
// journal stays, queries read it, and sealing is tried again later.
class Sealer {
 public:
  using OnSealed = std::function<void(const std::string& session)>;

  explicit Sealer(Store& store, int64_t seal_age_ns = Journal::kDefaultSealAge,
                  OnSealed on_sealed = {});
  // Seals the sources that have ended, for a short while.
  ~Sealer();

  int64_t sealed() const { return sealed_; }
  int64_t failures() const { return failures_; }

 private:
  void run();
  // True if it sealed anything.
  bool seal_what_is_due(bool stopping);
  void seal(const std::string& source_id, Journal& journal, const Journal::File& file);
  bool out_of_time();

  Store& store_;
  const int64_t seal_age_ns_;
  const OnSealed on_sealed_;
  std::atomic<int64_t> sealed_ = 0;
  std::atomic<int64_t> failures_ = 0;
  std::map<std::string, int64_t> retry_at_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  std::optional<int64_t> stop_by_;
  std::thread thread_;
};

}  // namespace kernwire::server
