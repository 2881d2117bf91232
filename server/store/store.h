#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "server/store/catalogue.h"
#include "server/store/journal.h"
#include "server/store/segment_store.h"
#include "server/store/store_lock.h"

namespace kernwire::server {

// Some sessions' data at one moment: every batch is in a segment or in a journal, never both.
// Its files stay on disk for as long as it lives.
struct Snapshot {
  std::vector<SessionRecord> sessions;
  std::vector<SegmentFile> segment_files;
  std::map<int64_t, std::vector<Journal::File>> journals;  // by source key
  std::map<std::string, Alignment> alignments;             // by session
  std::shared_ptr<void> pin;
};

// One data folder: the catalogue, the journals and the segments, kept consistent with each other.
// Thread-safe. Everything throws Error.
class Store {
 public:
  // Recovers from a crash. Throws kExists if another collector has the folder.
  explicit Store(const fs::path& directory);
  ~Store();

  Catalogue& catalogue() { return *catalogue_; }
  SegmentStore& segments() { return *segments_; }
  const fs::path& directory() const { return directory_; }
  // For results that can be worked out again. It goes with its session.
  fs::path report_folder(const std::string& session) const {
    return directory_ / "cache/reports" / session;
  }
  // For files on their way into the segment store. Emptied at each start.
  fs::path scratch_directory() const { return directory_ / "scratch"; }

  struct Intake {
    SourceRecord source;
    std::shared_ptr<Journal> journal;
    std::string owner;
  };
  // Finds or creates the source, which for a job may be in another session than the one given.
  // `authorise` gets the session and source where they exist
  // already, and throws to refuse.
  Intake open_source(
      const SessionRecord& session, const SourceRecord& source, bool restore_removed,
      const std::function<void(const SessionRecord*, const SourceRecord*)>& authorise);
  // Adds the sources that agents are to take up. Returns their session, which may be a job's.
  std::string add_launch(SessionRecord session, const std::vector<SourceRecord>& sources);
  // For a launch of which nothing has started.
  void withdraw_launch(const std::string& launch);
  // Returns the last sequence number that is safe.
  uint64_t append(Intake& intake,
                  const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches);

  // With the kernels that are still in journals counted too.
  std::optional<SessionRecord> session(const std::string& id);
  // Leaves out sessions that no longer exist.
  Snapshot snapshot(const std::vector<std::string>& session_ids);
  void remove_session(const std::string& id);
  // Takes a segment's records out of a session that goes on.
  void expire_segment(const SegmentUsage& segment);
  // With the journals counted too.
  std::vector<SessionUsage> usage();

  struct FileList {
    std::vector<Journal::File> journals;
    std::vector<SegmentFile> segment_files;
    std::shared_ptr<void> pin;
  };
  // Copies the catalogue there, and lists the files that belong with that copy.
  FileList freeze(const fs::path& catalogue_copy);

  // For the sealer: the sources that have a journal.
  std::vector<std::pair<std::string, std::shared_ptr<Journal>>> journals();
  // Makes all that the session has so far due for sealing.
  void hurry_sealing(const SessionRecord& session);
  // Swaps the journal's oldest file for the segment that was made of it.
  void publish_segment(const SourceRecord& source, Journal& journal, const Journal::File& sealed,
                       const Segment& segment);

 private:
  struct Era;

  fs::path journal_directory(const std::string& source_id) const;
  void recover();
  std::optional<SessionRecord> session_locked(const std::string& id);
  std::string session_to_join(const SessionRecord& session, const v1::SourceHeader* header);
  void record_end(const SourceRecord& source, const Journal& journal);
  void close_journals(const std::string& session, const std::vector<SourceRecord>& sources);
  std::shared_ptr<Era> current_era(const std::string& session);
  void delete_when_unused(const std::string& session, std::function<void()> deletion);

  const fs::path directory_;
  StoreLock lock_;
  std::unique_ptr<Catalogue> catalogue_;
  std::unique_ptr<SegmentStore> segments_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Journal>> journals_;  // by source id
  std::map<std::string, std::shared_ptr<Era>> eras_;          // by session
};

}  // namespace kernwire::server
