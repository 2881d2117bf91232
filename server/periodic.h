#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace kernwire::server {

// Does some work again and again on a thread of its own, with a pause before each time. A failure
// is logged, and does not stop it. The destructor waits for work that is under way.
class Periodic {
 public:
  Periodic(int64_t pause_ns, std::function<void()> work);
  ~Periodic();

 private:
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace kernwire::server
