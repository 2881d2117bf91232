#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "kernwire/internal/timeline.pb.h"

namespace kernwire::timeline {

// A few SQL engines that are kept running, since starting one takes as long as a whole view may.
// They never run a user's SQL. Thread-safe.
class Readers {
 public:
  static constexpr int kMost = 4;

  Readers();
  ~Readers();

  // Starts some ahead of need, without waiting for them.
  void warm_up();
  // Returns an index. Throws Error.
  std::string run(const internal::IndexJob& job);

 private:
  class Process;

  std::unique_ptr<Process> take();
  void give_back(std::unique_ptr<Process> process);

  std::mutex mutex_;
  std::condition_variable one_is_free_;
  std::vector<std::unique_ptr<Process>> idle_;
  int busy_ = 0;
};

}  // namespace kernwire::timeline
