#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "common/os/clock.h"
#include "common/os/log.h"
#include "common/text/text.h"
#include "server/base/outage_error.h"

namespace kernwire::server {

// Whether a service is away. It logs when that begins and ends. Thread-safe.
class Outage {
 public:
  explicit Outage(std::string service) : service_(std::move(service)) {}

  const std::string& service() const { return service_; }

  OutageError error(const std::string& cause) const {
    return OutageError(
        valid_utf8(cannot_use(service_, cause) + " Agents keep their records until it can."));
  }

  // Returns the error to throw.
  OutageError note_failure(const std::string& cause) {
    const std::lock_guard lock(mutex_);
    if (trouble_.empty()) log_line(error(cause).what());
    trouble_ = error(cause).what();
    failed_at_ = monotonic_ns();
    return OutageError(trouble_);
  }

  void note_success() {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(trouble_, "").empty()) log_line(service_ + " is back");
  }

  // The cause, if the last attempt failed within `within_ns`. Otherwise empty.
  std::string trouble(int64_t within_ns = 60 * kSecond) const {
    const std::lock_guard lock(mutex_);
    return monotonic_ns() - failed_at_ < within_ns ? trouble_ : "";
  }

 private:
  const std::string service_;
  mutable std::mutex mutex_;
  std::string trouble_;
  int64_t failed_at_ = 0;
};

}  // namespace kernwire::server
