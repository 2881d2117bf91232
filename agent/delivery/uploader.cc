#include "agent/delivery/uploader.h"

#include "common/clock.h"
#include "common/connection.h"

namespace kernwire::agent {
namespace {

using namespace std::chrono_literals;
using std::chrono::system_clock;

// Instructions come in replies, so this is also how late one can be.
constexpr auto kHeartbeat = 200ms;
constexpr size_t kRequestBytes = 1 << 20;
constexpr int64_t kClockLifetime = 10 * kSecond;
constexpr auto kLongestBackoff = 2000ms;

// How long finish() waits without progress.
constexpr int64_t kPatienceWhileUploading = 20 * kSecond;
constexpr int64_t kPatienceAfterLoss = 5 * kSecond;
constexpr int64_t kPatienceIfNeverReached = 2 * kSecond;

}  // namespace

Uploader::Uploader(Spool& spool, internal::Endpoint collector, Listener listener)
    : spool_(spool),
      collector_(std::move(collector)),
      listener_(std::move(listener)),
      thread_([this] { run(); }) {}

Uploader::~Uploader() {
  stop();
}

void Uploader::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (stream_ != nullptr) stream_->cancel();
    changed_.notify_all();
  }
  if (thread_.joinable()) thread_.join();
}

void Uploader::set_state(State state, const std::string& failure) {
  std::unique_lock lock(mutex_);
  if (stopping_) return;
  const bool first = state_ == State::kConnecting;
  state_ = state;
  if (!failure.empty()) failure_ = failure;
  if (state == State::kUploading) {
    accepted_ = true;
    last_progress_ = monotonic_ns();
  }
  changed_.notify_all();
  lock.unlock();
  if (first) listener_.on_first_attempt(state == State::kUploading);
}

void Uploader::measure_clock(int64_t sent, int64_t collector_time) {
  const int64_t error = (realtime_ns() - sent) / 2;
  const std::lock_guard lock(mutex_);
  const bool stale = monotonic_ns() - clock_measured_at_ > kClockLifetime;
  if (clock_.has_collector_error_ns() && !stale && error >= clock_.collector_error_ns()) return;
  clock_.set_collector_offset_ns(collector_time - (sent + error));
  clock_.set_collector_error_ns(error);
  clock_measured_at_ = monotonic_ns();
}

v1::ClockSample Uploader::collector_clock() const {
  const std::lock_guard lock(mutex_);
  return clock_;
}

void Uploader::upload() {
  const Connection connection(collector_);
  UploadStream stream(connection);
  const auto publish = [this](UploadStream* open) {
    const std::lock_guard lock(mutex_);
    stream_ = open;
    if (open != nullptr && stopping_) open->cancel();
  };
  publish(&stream);
  const std::shared_ptr<void> withdraw(nullptr, [&](void*) { publish(nullptr); });

  v1::UploadRequest request;
  *request.mutable_header() = spool_.header();
  for (bool opening = true;; opening = false) {
    const int64_t sent = realtime_ns();
    const v1::UploadReply reply = stream.exchange(request);
    measure_clock(sent, reply.collector_time_ns());
    // An opening that leads nowhere, as on a full disk, must not count as progress for ever.
    if (!opening || !accepted_) set_state(State::kUploading);
    spool_.release_through(reply.safe_to_delete());
    for (const v1::RunControl& control : reply.controls()) listener_.on_control(control);
    if (spool_.has_end() && spool_.empty()) return;
    request.Clear();
    const auto patience = reply.controls().empty() ? kHeartbeat : 0ms;
    for (auto& batch : spool_.read_after(reply.received(), kRequestBytes, patience)) {
      *request.add_batches() = std::move(batch);
    }
  }
}

void Uploader::run() {
  for (auto backoff = 50ms;; backoff = std::min(2 * backoff, kLongestBackoff)) {
    try {
      upload();
      return set_state(State::kDone);
    } catch (const Error& error) {
      switch (error.code()) {
        case ErrorCode::kNotFound:
          spool_.discard();
          return set_state(State::kRemoved, error.what());
        case ErrorCode::kInvalid:
        case ErrorCode::kDenied:
        case ErrorCode::kUnauthenticated:
          return set_state(State::kRefused, error.what());
        default:
          set_state(State::kRetrying, error.what());
      }
    }
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, system_clock::now() + backoff,
                        [this] { return stopping_ || hurry_; });
    if (stopping_) return;
    if (std::exchange(hurry_, false)) backoff = 50ms;
  }
}

bool Uploader::wait_until_accepted(std::chrono::seconds patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, system_clock::now() + patience,
                      [this] { return accepted_ || state_ >= State::kRefused; });
  return accepted_;
}

bool Uploader::finish(const std::function<bool()>& give_up) {
  std::unique_lock lock(mutex_);
  hurry_ = true;
  changed_.notify_all();
  const int64_t began = monotonic_ns();
  while (state_ < State::kRefused && !give_up()) {
    const int64_t patience = state_ == State::kUploading                 ? kPatienceWhileUploading
                             : accepted_ || state_ == State::kConnecting ? kPatienceAfterLoss
                                                                         : kPatienceIfNeverReached;
    if (monotonic_ns() - std::max(began, last_progress_) > patience) break;
    changed_.wait_until(lock, system_clock::now() + 50ms);
  }
  const bool nothing_left = state_ == State::kDone || state_ == State::kRemoved;
  lock.unlock();
  stop();
  return nothing_left;
}

std::string Uploader::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

bool Uploader::session_removed() const {
  const std::lock_guard lock(mutex_);
  return state_ == State::kRemoved;
}

}  // namespace kernwire::agent
