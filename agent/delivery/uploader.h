#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "agent/delivery/collector_clock.h"
#include "agent/delivery/spool.h"
#include "common/os/clock.h"
#include "common/rpc/upload_channel.h"
#include "kernwire/internal/foreground.pb.h"

namespace kernwire::agent {

// In nanoseconds.
struct UploadPatience {
  // How long finish() waits for a reply that reports no trouble: while uploading, after the
  // connection was lost, and if the collector was never reached.
  int64_t while_uploading = 20 * kSecond;
  int64_t after_loss = 5 * kSecond;
  int64_t if_never_reached = 2 * kSecond;
  // How long finish() waits while replies come, but the collector receives nothing new and makes
  // nothing more safe.
  int64_t without_advance = 60 * kSecond;
  // If the collector reports trouble for this long without a break, we reconnect, since another
  // collector may be healthy.
  int64_t with_trouble = 15 * kSecond;
};

// Sends a spool to the collector from a thread of its own, reconnecting for as long as it lives.
class Uploader {
 public:
  // All are called on the uploader's thread.
  struct Listener {
    std::function<void(bool connected, const std::string& session)> on_first_attempt =
        [](bool, const std::string&) {};
    std::function<void(const v1::RunControl&)> on_control = [](const v1::RunControl&) {};
    // At most once, with a message for the user.
    std::function<void(const std::string&)> on_delay = [](const std::string&) {};
  };

  Uploader(Spool& spool, internal::Endpoint collector, Listener listener,
           UploadPatience patience = {});
  ~Uploader();

  // Whether the collector took the source within `patience`.
  bool wait_until_accepted(std::chrono::seconds patience);
  // Call once the spool has its end. Waits while the upload makes progress, or until `give_up`
  // says so, then stops. True if nothing is left to send.
  bool finish(const std::function<bool()>& give_up);

  // Why the last attempt failed.
  std::string failure() const;
  bool session_removed() const;
  bool refused() const;
  // The session that the collector put the source in. Until it answers, the one in the header.
  std::string session() const;
  // The best recent measurement of the collector's clock. Its other fields are unset.
  v1::ClockSample collector_clock() const;

 private:
  enum class State { kConnecting, kUploading, kDelayed, kRetrying, kRefused, kRemoved, kDone };

  void run();
  void upload();
  void set_state(State state, const std::string& failure = {});
  void tell_of_delay(const std::string& cause);
  void take_reply(const v1::UploadReply& reply, bool opening);
  v1::UploadReply exchange(UploadChannel& channel, const v1::UploadRequest& request);
  void measure_clock(UploadChannel& channel);
  void stop();

  Spool& spool_;
  const internal::Endpoint collector_;
  const Listener listener_;
  const UploadPatience patience_;
  bool told_of_delay_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::kConnecting;
  std::string failure_ = "the collector did not answer in time.";
  bool accepted_ = false;
  bool stopping_ = false;
  bool hurry_ = false;
  int64_t last_progress_ = 0;
  int64_t last_advance_ = 0;
  // The highest values seen so far, so that resending after a reconnect does not count as progress.
  uint64_t received_ = 0;
  uint64_t safe_ = 0;
  CollectorClock clock_;
  std::string session_ = spool_.header().session();
  UploadChannel* stream_ = nullptr;
  std::thread thread_;
};

}  // namespace kernwire::agent
