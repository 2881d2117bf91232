#pragma once

#include <atomic>
#include <functional>

#include "cli/collector/settings.h"
#include "common/rpc/upload_channel.h"

namespace kernwire::cli {

// Stands in for the collector at our end of an ssh link. It passes one source's batches on under a
// header that we make ourselves, so the remote host can reach nothing else. While the collector is
// unreachable it acknowledges nothing, and the remote spool keeps the batches.
class Carrier {
 public:
  struct Listener {
    std::function<void(const std::string& session)> on_opened;
    std::function<void(const v1::Output&)> on_output;
  };
  struct Result {
    std::string session;
    std::optional<v1::SourceEnd> end;  // none if the link dropped first
    std::vector<v1::Note> notes;
    bool delivered = false;
    bool removed = false;
    std::string failure;  // the collector's
  };

  // The plan names the source, and the collector or recording that gets it.
  Carrier(const Settings& settings, const internal::Plan& plan, int link, Listener listener);

  // Until the source has ended, or the link drops. Throws nothing.
  Result run();
  // Callable from any thread.
  void cancel_run() { cancel_ = true; }

 private:
  void adopt_header(const v1::SourceHeader& theirs);
  void read_batches(const v1::UploadRequest& request);
  void open_channel();
  void note_progress(const v1::UploadRequest& request);
  v1::UploadReply pass_on(v1::UploadRequest& request);
  v1::UploadReply answer(v1::UploadRequest& request);

  const Settings& settings_;
  const internal::Plan& plan_;
  const int link_;
  const Listener listener_;
  std::atomic<bool> cancel_ = false;

  v1::SourceHeader header_;
  int64_t far_clock_lead_ = 0;
  std::unique_ptr<UploadChannel> channel_;
  int64_t retry_at_ = 0;
  uint64_t seen_ = 0;
  v1::UploadReply latest_;  // the collector's
  bool asked_to_rewind_ = false;
  uint64_t received_ = 0;  // this and safe_ are the highest seen so far
  uint64_t safe_ = 0;
  int64_t advanced_at_ = 0;
  int64_t at_work_at_ = 0;
  Result result_;
};

}  // namespace kernwire::cli
