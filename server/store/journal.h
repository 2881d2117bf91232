#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/records/record_log.h"
#include "server/store/alignment.h"

namespace kernwire::server {

inline Error removal_error() {
  return {ErrorCode::kNotFound, "the session has been removed."};
}

// One source's batches that are acknowledged but not yet sealed: record logs in one folder, each
// of which becomes one segment. Thread-safe.
class Journal {
 public:
  static constexpr int64_t kDefaultSealAge = 120 * kSecond;

  struct File {
    fs::path path;
    uint64_t bytes = 0;  // that are synced
    uint64_t last_sequence = 0;
    int64_t batches = 0;
    int64_t records = 0;
    int64_t kernels = 0;
    int64_t opened_at = 0;  // monotonic
    int64_t until = 0;      // on the source's clock: its records were made by then. 0 if unknown
  };

  // Takes up what an earlier collector left in `directory`. The source must have its header.
  Journal(fs::path directory, SourceRecord source);

  // As it was when the journal was opened.
  const SourceRecord& source() const { return source_; }

  // Validates the batches, passes over repeats, and returns once the rest are synced. If it
  // throws Error, none of them was taken.
  void append(const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches);
  // From now on, append() and require_open() throw this.
  void close(const Error& reason);
  void require_open() const;
  // Why its batches are not being sealed. Empty if they are.
  void set_trouble(std::string trouble);
  std::string trouble() const;
  // Takes in what another collector has sealed of this source.
  void catch_up(const SourceRecord& source);

  // Records a clock reading for a source of a job. Readings inside batches are recorded without
  // this call.
  void note_clock(const v1::ClockSample& sample);
  ClockEvidence clock_evidence() const;

  uint64_t received() const;
  uint64_t sealed() const;
  std::optional<v1::SourceEnd> end() const;
  std::vector<File> files() const;

  // The oldest file, if it is large, old or complete enough to seal. No more is added to it.
  std::optional<File> file_to_seal(bool without_delay, int64_t oldest_ns = kDefaultSealAge);
  void forget_oldest_file();
  // Makes all that has come so far due for sealing.
  void hurry() { due_through_ = received(); }

 private:
  struct Contents {
    std::vector<File> files;
    uint64_t received = 0;
    uint64_t sealed = 0;
    std::optional<v1::SourceEnd> end;
    int64_t ended_at = 0;  // monotonic

    void count(const v1::EncodedBatch& encoded, const v1::Batch& batch);
  };

  void take(const v1::EncodedBatch& encoded, Contents& contents);
  void recover_file(const fs::path& path);
  void write(const v1::EncodedBatch& batch, Contents& next);

  const fs::path directory_;
  const SourceRecord source_;

  // Held through disk writes, which readers of `contents_` must not wait for.
  std::mutex write_mutex_;
  std::optional<RecordLogWriter> writer_;
  std::atomic<uint64_t> due_through_ = 0;

  mutable std::mutex contents_mutex_;
  Contents contents_;
  std::optional<Error> closed_;
  std::string trouble_;
  std::vector<ClockKnot> clock_readings_;
};

}  // namespace kernwire::server
