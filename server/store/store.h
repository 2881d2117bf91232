#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "server/store/catalogue.h"
#include "server/store/journal.h"
#include "server/store/segment_store.h"

namespace kernwire::server {

// Some sessions' data at one moment: every batch is in a segment or in a journal, never both.
// Its files stay on disk for as long as it lives.
struct Snapshot {
  std::vector<SessionRecord> sessions;
  std::vector<SegmentFile> segment_files;
  std::map<int64_t, std::vector<Journal::File>> journals;  // by source key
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
  // For files on their way into the segment store. Emptied at each start.
  fs::path scratch_directory() const { return directory_ / "scratch"; }

  struct Intake {
    SourceRecord source;
    std::shared_ptr<Journal> journal;
  };
  // Finds or creates the source. `authorise` gets the session and source where they exist
  // already, and throws to refuse.
  Intake open_source(
      const SessionRecord& session, const SourceRecord& source, bool restore_removed,
      const std::function<void(const SessionRecord*, const SourceRecord*)>& authorise);
  // Returns the last sequence number that is safe.
  uint64_t append(Intake& intake,
                  const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches);

  // With the kernels that are still in journals counted too.
  std::optional<SessionRecord> session(const std::string& id);
  // Leaves out sessions that no longer exist.
  Snapshot snapshot(const std::vector<std::string>& session_ids);
  void remove_session(const std::string& id);
  // Removes a launched session, unless its agent has taken it up. True if it did.
  bool withdraw_launch(const std::string& id);

  // For the sealer: the sources that have a journal.
  std::vector<std::pair<std::string, std::shared_ptr<Journal>>> journals();
  // Swaps the journal's oldest file for the segment that was made of it.
  void publish_segment(const SourceRecord& source, Journal& journal, const Journal::File& sealed,
                       const std::vector<SegmentFile>& files);

 private:
  struct Era;

  fs::path journal_directory(const std::string& source_id) const;
  void recover();
  std::optional<SessionRecord> session_locked(const std::string& id);
  void remove_locked(const SessionRecord& session);
  void delete_when_unused(std::function<void()> deletion);

  const fs::path directory_;
  UniqueFd lock_;
  std::unique_ptr<Catalogue> catalogue_;
  std::unique_ptr<SegmentStore> segments_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Journal>> journals_;  // by source id
  std::shared_ptr<Era> era_;
};

}  // namespace kernwire::server
