#include "server/base/periodic.h"

#include <utility>

#include "common/os/clock.h"
#include "common/os/log.h"
#include "server/base/backoff.h"
#include "server/base/outage_error.h"

namespace kernwire::server {

Periodic::Periodic(int64_t pause_ns, std::function<void()> work, int64_t rests)
    : thread_([this, pause_ns, rests, work = std::move(work)] {
        std::string last_failure;
        // Work with no rests, such as a heartbeat, is cheap and must resume soon after an outage.
        Backoff retries(2 * pause_ns, std::max(2 * pause_ns, (rests > 0 ? 60 : 2) * kSecond));
        for (int64_t rest = 0;;) {
          const std::chrono::nanoseconds pause(std::max(pause_ns, rest));
          std::unique_lock lock(mutex_);
          if (stop_requested_.wait_until(lock, std::chrono::system_clock::now() + pause,
                                         [this] { return stopping_; })) {
            return;
          }
          lock.unlock();
          const int64_t began = monotonic_ns();
          try {
            work();
            rest = std::min(60 * kSecond, rests * (monotonic_ns() - began));
            retries.reset();
          } catch (const OutageError&) {
            rest = retries.next_pause_ns();
          } catch (const std::exception& error) {
            rest = retries.next_pause_ns();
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
