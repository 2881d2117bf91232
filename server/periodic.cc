#include "server/periodic.h"

#include <utility>

#include "common/log.h"

namespace kernwire::server {

Periodic::Periodic(int64_t pause_ns, std::function<void()> work)
    : thread_([this, pause = std::chrono::nanoseconds(pause_ns), work = std::move(work)] {
        for (std::string last_failure;;) {
          std::unique_lock lock(mutex_);
          if (stop_requested_.wait_until(lock, std::chrono::system_clock::now() + pause,
                                         [this] { return stopping_; })) {
            return;
          }
          lock.unlock();
          try {
            work();
          } catch (const std::exception& error) {
            if (std::exchange(last_failure, error.what()) != error.what()) log_line(error.what());
          }
        }
      }) {}

Periodic::~Periodic() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    stop_requested_.notify_all();
  }
  thread_.join();
}

}  // namespace kernwire::server
