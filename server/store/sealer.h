#pragma once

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
  explicit Sealer(Store& store);
  // Seals the sources that have ended, for a short while.
  ~Sealer();

 private:
  void run();
  // True if it sealed anything.
  bool seal_what_is_due(bool stopping);
  void seal(const std::string& source_id, Journal& journal, const Journal::File& file);
  bool out_of_time();

  Store& store_;
  std::map<std::string, int64_t> retry_at_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  std::optional<int64_t> stop_by_;
  std::thread thread_;
};

}  // namespace kernwire::server
