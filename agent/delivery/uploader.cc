#include "agent/delivery/uploader.h"

#include "agent/host/run_clock.h"
#include "common/os/error.h"
#include "common/os/resource_limits.h"

namespace kernwire::agent {
namespace {

using namespace std::chrono_literals;
using std::chrono::system_clock;

// Instructions arrive in replies, so this is also the longest that an instruction is delayed.
constexpr auto kHeartbeat = 200ms;
// The user is waiting for a pool to make the last batch safe.
constexpr auto kHeartbeatAtEnd = 50ms;
constexpr size_t kRequestBytes = 1 << 20;
// Shorter at first, since a host is busiest while its job starts, and that spoils a reading.
constexpr int64_t kFirstClockPeriod = 125 * kMillisecond;
constexpr int64_t kClockPeriod = 2 * kSecond;
// The first few round trips wake sleeping threads, which takes longer in one direction than in the
// other.
constexpr int kClockTrips = 12;
constexpr int64_t kClockPatience = 20 * kMillisecond;
constexpr auto kLongestBackoff = 2000ms;

}  // namespace

Uploader::Uploader(Spool& spool, internal::Endpoint collector, Listener listener,
                   UploadPatience patience)
    : spool_(spool),
      collector_(std::move(collector)),
      listener_(std::move(listener)),
      patience_(patience),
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
  const bool answered = state == State::kUploading || state == State::kDelayed;
  if (answered) accepted_ = true;
  if (state == State::kUploading) last_progress_ = monotonic_ns();
  changed_.notify_all();
  lock.unlock();
  if (first) listener_.on_first_attempt(answered, session());
}

void Uploader::tell_of_delay(const std::string& cause) {
  if (!std::exchange(told_of_delay_, true))
    listener_.on_delay("records are delayed, and wait on this host: " + cause);
}

void Uploader::take_reply(const v1::UploadReply& reply, bool opening) {
  {
    const std::lock_guard lock(mutex_);
    if (!reply.session().empty()) session_ = reply.session();
    if (reply.received() > received_ || reply.safe_to_delete() > safe_)
      last_advance_ = monotonic_ns();
    received_ = std::max(received_, reply.received());
    safe_ = std::max(safe_, reply.safe_to_delete());
  }
  if (!reply.trouble().empty()) {
    set_state(State::kDelayed, reply.trouble());
    tell_of_delay(reply.trouble());
  } else if (!opening || !accepted_) {
    // A reconnection alone is not progress. On a full disk, it could succeed again and again while
    // nothing is stored.
    set_state(State::kUploading);
  }
  spool_.release_through(reply.safe_to_delete(), reply.has_sealed() ? reply.sealed() : UINT64_MAX);
}

v1::UploadReply Uploader::exchange(UploadChannel& channel, const v1::UploadRequest& request) {
  v1::UploadReply reply = channel.exchange(request);
  for (const v1::RunControl& control : reply.controls()) listener_.on_control(control);
  return reply;
}

// As NTP does: the quickest of several empty round trips, less the collector's own time in it.
void Uploader::measure_clock(UploadChannel& channel) {
  const int trips = spool_.header().run().has_job() ? kClockTrips : 1;
  const int64_t deadline = monotonic_ns() + kClockPatience;
  v1::ClockSample best;
  for (int trip = 0; trip < trips && (trip < 3 || monotonic_ns() < deadline); ++trip) {
    const int64_t sent = run_time_ns();
    const v1::UploadReply reply = exchange(channel, {});
    const int64_t back = run_time_ns();
    const int64_t left = reply.collector_time_ns();
    const int64_t came = reply.collector_received_ns();
    if (left <= 0 || came <= 0) return;
    const int64_t error = (back - sent - (left - came) + 1) / 2;
    if (error < 0 || (best.has_collector_error_ns() && error >= best.collector_error_ns()))
      continue;
    best.set_collector_offset_ns(came - sent - error);
    best.set_collector_error_ns(error);
    best.set_measured_at_ns(sent + (back - sent) / 2);
  }
  const std::lock_guard lock(mutex_);
  if (best.has_collector_error_ns()) clock_.add(best);
}

v1::ClockSample Uploader::collector_clock() const {
  const std::lock_guard lock(mutex_);
  return clock_.latest();
}

void Uploader::upload() {
  const std::unique_ptr<UploadChannel> channel = open_upload(collector_);
  const auto publish = [this](UploadChannel* open) {
    const std::lock_guard lock(mutex_);
    stream_ = open;
    if (open != nullptr && stopping_) open->cancel();
  };
  publish(channel.get());
  const std::shared_ptr<void> withdraw(nullptr, [&](void*) { publish(nullptr); });

  v1::UploadRequest request;
  *request.mutable_header() = spool_.header();
  request.set_sent_at_ns(run_time_ns());
  int64_t measured_at = 0;
  int64_t period = kFirstClockPeriod;
  bool measured_at_end = false;
  int64_t untroubled_at = 0;
  for (bool opening = true;; opening = false) {
    const v1::UploadReply reply = exchange(*channel, request);
    take_reply(reply, opening);
    if (spool_.has_end() && spool_.empty()) return;
    if (opening || reply.trouble().empty())
      untroubled_at = monotonic_ns();
    else if (monotonic_ns() - untroubled_at > patience_.with_trouble)
      throw Error(ErrorCode::kUnavailable, reply.trouble());
    request.Clear();
    const auto heartbeat = spool_.has_end() ? kHeartbeatAtEnd : kHeartbeat;
    const auto patience = reply.controls().empty() && !opening ? heartbeat : 0ms;
    for (auto& batch : spool_.read_after(reply.received(), kRequestBytes, patience)) {
      *request.add_batches() = std::move(batch);
    }
    if (opening || monotonic_ns() - measured_at > period ||
        (spool_.has_end() && !measured_at_end)) {
      measured_at_end = spool_.has_end();
      measure_clock(*channel);
      measured_at = monotonic_ns();
      if (!opening) period = std::min(2 * period, kClockPeriod);
      *request.mutable_clock() = collector_clock();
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
        case ErrorCode::kPrecondition:  // such as a collector that needs an upgrade
          tell_of_delay(error.what());
          [[fallthrough]];
        default:
          set_state(State::kRetrying, error.what());
      }
    } catch (const std::exception& error) {
      set_state(State::kRetrying, explain(error) + ".");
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
    const int64_t patience = state_ == State::kUploading ? patience_.while_uploading
                             : accepted_ || state_ == State::kConnecting
                                 ? patience_.after_loss
                                 : patience_.if_never_reached;
    if (monotonic_ns() - std::max(began, last_progress_) > patience) break;
    if (monotonic_ns() - std::max(began, last_advance_) > patience_.without_advance) {
      if (state_ == State::kUploading) failure_ = kStalledUpload;
      break;
    }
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

std::string Uploader::session() const {
  const std::lock_guard lock(mutex_);
  return session_;
}

bool Uploader::refused() const {
  const std::lock_guard lock(mutex_);
  return state_ == State::kRefused;
}

bool Uploader::session_removed() const {
  const std::lock_guard lock(mutex_);
  return state_ == State::kRemoved;
}

}  // namespace kernwire::agent
