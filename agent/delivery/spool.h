#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "common/records/record_log.h"

namespace kernwire::agent {

// One source's batches, from when they are made until the collector has them safe. They are in
// record logs in a folder of their own, which stays locked while its agent lives. If the disk
// fails, a few are held in memory. Thread-safe.
class Spool {
 public:
  static constexpr uint64_t kDefaultBytes = uint64_t{4} << 30;

  // Does not throw if the disk is missing or full. `root` may be empty.
  Spool(const fs::path& root, v1::SourceHeader header, uint64_t max_bytes);
  // Takes over the folder of a dead agent. Null if its agent lives, or it holds nothing.
  static std::unique_ptr<Spool> adopt(const fs::path& directory);

  // Creates a recording at `path` and writes each batch straight to it, where it stays. Call it
  // before any append(). Throws Error.
  void record_to(const fs::path& path);
  // Syncs the recording. Returns why it is incomplete, or empty if it is whole.
  std::string finish_recording();

  const v1::SourceHeader& header() const { return header_; }
  // Empty if there is none.
  const fs::path& directory() const { return directory_; }

  // Numbers and keeps the batch. False if the spool is full, but an essential batch is always kept.
  bool append(const v1::Batch& batch, bool essential);
  // The batches after `sequence`, to about `max_bytes`. Waits up to `patience` for the first.
  std::vector<v1::EncodedBatch> read_after(uint64_t sequence, size_t max_bytes,
                                           std::chrono::milliseconds patience = {});
  // Call when the collector has the batches up to `sequence`. Those after `keep_after` stay as
  // spare copies until their room is needed.
  void release_through(uint64_t sequence, uint64_t keep_after = UINT64_MAX);
  // Numbers new batches from after `sequence`. This is for a spool that lost its newest batches
  // after it had sent them.
  void number_after(uint64_t sequence);
  // From now on, keeps nothing: the session has been removed.
  void discard();

  bool has_end() const;
  // Spare copies do not count.
  bool empty() const;
  // Writes all that is left as a recording. Throws Error.
  void save_as(const fs::path& path);
  void remove_files();

 private:
  struct Entry {
    uint64_t sequence;
    uint64_t bytes;
    uint64_t file;
    uint64_t offset;
    std::unique_ptr<v1::EncodedBatch> in_memory;
  };

  Spool() = default;
  fs::path file_path(uint64_t file) const;
  bool write_to_disk(const v1::EncodedBatch& batch, Entry& entry);
  bool record(const v1::EncodedBatch& batch);
  void delete_through(uint64_t sequence);
  void index_file(const fs::path& path);
  std::optional<v1::EncodedBatch> read_entry(const Entry& entry) const;

  v1::SourceHeader header_;
  uint64_t max_bytes_ = kDefaultBytes;
  fs::path directory_;
  UniqueFd lock_;

  mutable std::mutex mutex_;
  std::condition_variable appended_;
  std::deque<Entry> entries_;
  std::deque<uint64_t> files_;  // each is named after its first sequence number
  std::optional<RecordLogWriter> writer_;
  std::optional<RecordLogWriter> recording_;
  UniqueFd recording_lock_;
  std::string recording_failure_;
  uint64_t last_sequence_ = 0;
  uint64_t released_ = 0;
  uint64_t bytes_ = 0;
  uint64_t memory_bytes_ = 0;
  bool has_end_ = false;
  bool discarding_ = false;
};

}  // namespace kernwire::agent
