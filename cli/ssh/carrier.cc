#include "cli/ssh/carrier.h"

#include <sys/socket.h>

#include "cli/collector/local_collector.h"
#include "common/launch/withheld_env.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/message_pipe.h"
#include "common/records/batch_codec.h"
#include "common/records/record_log.h"

namespace kernwire::cli {
namespace {

// The far side speaks five times a second.
constexpr timeval kLongestSilence{60, 0};
constexpr int64_t kShortestRetryDelay = 250 * kMillisecond;
// How long to wait after the source's end: for a collector that is unreachable or in trouble, and
// for one that answers but stores nothing more.
constexpr int64_t kPatienceAfterEnd = 3 * kSecond;
constexpr int64_t kPatienceWithoutAdvance = 60 * kSecond;

// For `run -o`.
class RecordingChannel final : public UploadChannel {
 public:
  explicit RecordingChannel(fs::path path) : path_(std::move(path)) {}

  v1::UploadReply exchange(const v1::UploadRequest& request) override {
    if (!writer_) {
      writer_.emplace(path_, request.header(), 0666);
      lock_ = try_lock(path_);
    }
    for (const v1::EncodedBatch& batch : request.batches()) {
      if (batch.sequence() <= reply_.received()) continue;
      writer_->append(batch);
      reply_.set_received(batch.sequence());
    }
    if (!request.batches().empty()) writer_->sync();
    reply_.set_safe_to_delete(reply_.received());
    return reply_;
  }
  void cancel() override {}

 private:
  fs::path path_;
  std::optional<RecordLogWriter> writer_;
  UniqueFd lock_;  // tells others that the recording is not yet whole
  v1::UploadReply reply_;
};

}  // namespace

Carrier::Carrier(const Settings& settings, const internal::Plan& plan, int link, Listener listener)
    : settings_(settings), plan_(plan), link_(link), listener_(std::move(listener)) {
  result_.session = plan.session();
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(link, SOL_SOCKET, option, &kLongestSilence, sizeof kLongestSilence);
}

void Carrier::adopt_header(const v1::SourceHeader& theirs) {
  header_.set_source(plan_.source());
  header_.set_session(plan_.session());
  *header_.mutable_run() = plan_.run();
  withhold_env(*header_.mutable_run());
  header_.set_host(theirs.host());
  header_.set_started_at_ns(theirs.started_at_ns());
  *header_.mutable_environment() = theirs.environment();
  header_.set_writer_version(theirs.writer_version());
}

void Carrier::read_batches(const v1::UploadRequest& request) {
  for (const v1::EncodedBatch& encoded : request.batches()) {
    if (encoded.sequence() <= seen_) continue;
    seen_ = encoded.sequence();
    const v1::Batch batch = decode_batch(encoded);
    for (const v1::Output& output : batch.output()) listener_.on_output(output);
    for (const v1::Note& note : batch.notes()) {
      std::erase_if(result_.notes, [&](const v1::Note& earlier) {
        return earlier.process() == note.process() && earlier.code() == note.code();
      });
      result_.notes.push_back(note);
    }
    if (batch.has_end()) result_.end = batch.end();
  }
}

void Carrier::open_channel() {
  if (!plan_.recording().empty()) {
    channel_ = std::make_unique<RecordingChannel>(plan_.recording());
  } else {
    if (!plan_.collector().socket_path().empty()) LocalCollector(settings_).ensure_running();
    channel_ = open_upload(plan_.collector());
  }
  v1::UploadRequest opening;
  *opening.mutable_header() = header_;
  opening.set_sent_at_ns(std::max<int64_t>(0, realtime_ns() + far_clock_lead_));
  latest_ = channel_->exchange(opening);
  if (!latest_.session().empty()) result_.session = latest_.session();
  asked_to_rewind_ = false;
}

void Carrier::note_progress(const v1::UploadRequest& request) {
  if (latest_.received() > received_ || latest_.safe_to_delete() > safe_)
    advanced_at_ = monotonic_ns();
  received_ = std::max(received_, latest_.received());
  safe_ = std::max(safe_, latest_.safe_to_delete());
  if (!latest_.trouble().empty()) {
    result_.failure = latest_.trouble();
  } else if (!request.batches().empty() || latest_.received() > latest_.safe_to_delete()) {
    // Not every answer counts, since a collector with a full disk still answers heartbeats.
    at_work_at_ = monotonic_ns();
    result_.failure = kStalledUpload;
  }
}

v1::UploadReply Carrier::pass_on(v1::UploadRequest& request) {
  // The far side opens anew when trouble lasts, so that another collector is tried.
  if (request.has_header()) channel_.reset();
  if (!channel_) open_channel();
  // After an outage, the remote agent is ahead of the collector. We ask it once to rewind, and it
  // resends what it still has.
  if (!request.batches().empty() && request.batches(0).sequence() > latest_.received() + 1 &&
      !std::exchange(asked_to_rewind_, true)) {
    request.clear_batches();
  }
  request.clear_header();
  v1::UploadReply reply = channel_->exchange(request);
  reply.mutable_controls()->MergeFrom(latest_.controls());
  latest_ = reply;
  latest_.clear_controls();
  note_progress(request);
  return reply;
}

v1::UploadReply Carrier::answer(v1::UploadRequest& request) {
  const int64_t began = monotonic_ns();
  const bool has_other = channel_ && plan_.collector().address().find(',') != std::string::npos;
  try {
    if (began >= retry_at_) return pass_on(request);
  } catch (const Error& error) {
    channel_.reset();
    result_.failure = error.what();
    result_.removed = error.code() == ErrorCode::kNotFound && plan_.recording().empty();
    // The program's output is held up while we dial, so the retries are spaced to leave most of the
    // time for output.
    const int64_t now = monotonic_ns();
    retry_at_ = result_.removed || !plan_.recording().empty() ? INT64_MAX
                : has_other                                   ? now
                            : now + std::max(kShortestRetryDelay, 3 * (now - began));
  }
  v1::UploadReply reply;
  reply.set_received(seen_);
  reply.set_safe_to_delete(result_.removed ? seen_ : latest_.safe_to_delete());
  if (latest_.has_sealed() && !result_.removed) reply.set_sealed(latest_.sealed());
  return reply;
}

Carrier::Result Carrier::run() {
  int64_t ended_at = 0;
  bool opened = false;
  for (v1::UploadRequest request; receive_message(link_, request);) {
    if (!opened) {
      adopt_header(request.header());
      far_clock_lead_ = request.sent_at_ns() - realtime_ns();
    }
    try {
      read_batches(request);
    } catch (const Error& error) {
      result_.failure = error.what();
      break;
    }
    v1::UploadReply reply = answer(request);
    if (!std::exchange(opened, true)) listener_.on_opened(result_.session);
    if (cancel_.exchange(false)) reply.add_controls()->set_action(v1::RunControl::CANCEL);
    if (!send_message(link_, reply)) break;
    if (!result_.end) continue;
    const int64_t now = monotonic_ns();
    if (ended_at == 0) ended_at = now;
    if (reply.safe_to_delete() >= seen_) {
      result_.delivered = !result_.removed;
      // The remote agent closes the link once it has removed its spool. It ignores replies while it
      // measures the clock, so keep answering.
      while (receive_message(link_, request) && monotonic_ns() - now < kPatienceAfterEnd)
        send_message(link_, reply);
      break;
    }
    if (now - std::max(ended_at, at_work_at_) > kPatienceAfterEnd ||
        now - std::max(ended_at, advanced_at_) > kPatienceWithoutAdvance)
      break;
  }
  return result_;
}

}  // namespace kernwire::cli
