#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "server/base/periodic.h"
#include "server/query/query_runner.h"

namespace kernwire::server {

// Has a large session's summaries made as its segments are sealed, so that no question waits for
// them. It gives way to other work. Thread-safe.
class Preparer {
 public:
  Preparer(Store& store, QueryRunner& queries) : store_(store), queries_(queries) {}
  ~Preparer() { stopping_ = true; }

  // Call when the session has a new segment. Returns at once.
  void prepare_soon(const std::string& session);
  // How many sessions are being prepared or waiting for it.
  int64_t backlog();

 private:
  struct Due {
    int64_t new_segments = 0;  // since the last round
    int rounds = 0;            // since the last segment
  };

  void prepare_what_is_due();
  // Returns whether there may be more to do.
  bool prepare(const std::string& session, int64_t new_segments);

  Store& store_;
  QueryRunner& queries_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::map<std::string, Due> due_;
  std::string last_;
  Periodic preparing_{250 * kMillisecond, [this] { prepare_what_is_due(); }};
};

}  // namespace kernwire::server
