#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "server/store/catalogue.h"
#include "server/store/journal.h"
#include "server/store/sealing_steps.h"
#include "server/store/segment_checker.h"
#include "server/store/segment_store.h"
#include "server/store/upkeep.h"

namespace kernwire::server {

// Some sessions' data at one moment: every batch is in a segment or in a journal, never both.
// Its files can be opened for as long as it lives, or in a pool for the grace period.
struct Snapshot {
  std::vector<SessionRecord> sessions;
  std::vector<SegmentFile> segment_files;
  std::map<int64_t, std::vector<Journal::File>> journals;  // by source key
  std::map<std::string, Alignment> alignments;             // by session
  std::shared_ptr<void> pin;
};

// The catalogue, the journals and the segments, kept consistent with each other. EmbeddedStore has
// them all in one folder. PooledStore shares the catalogue and the segments with other collectors.
// Thread-safe. Everything throws Error.
class Store {
 public:
  virtual ~Store() = default;

  struct Traits {
    // If true, a batch is safe and queries see it as soon as it is in a journal. If false, that
    // happens only when it is sealed, and our own disk holds nothing that needs keeping.
    bool keeps_journals;
    // If true, other collectors change the catalogue too, and may get a caller's next call.
    bool has_peers;
  };
  bool keeps_journals() const { return traits_.keeps_journals; }
  bool has_peers() const { return traits_.has_peers; }

  SqlDatabase& database() { return *database_; }
  Catalogue& catalogue() { return *catalogue_; }
  SegmentStore& segments() { return *segments_; }
  virtual SealingSteps& sealing() = 0;
  virtual Upkeep& upkeep() = 0;

  // Empty if the file is missing or has changed.
  std::optional<LocalFile> open_intact(const SegmentFile& file);

  const fs::path& directory() const { return directory_; }
  // The folder for a session's summaries, which can be made again. It is removed with the session.
  fs::path summary_folder(const std::string& session) const {
    return directory_ / "cache/reports" / session;
  }
  // For files on their way into the segment store. Emptied at each start.
  fs::path scratch_directory() const { return directory_ / "scratch"; }

  struct Intake {
    SourceRecord source;  // its `end` is set only once the end is safe
    std::shared_ptr<Journal> journal;
    std::string owner;
  };
  // Finds or creates the source, which for a job may be in another session than the one given.
  // `authorise` gets the session and source where they exist already, and throws to refuse.
  Intake open_source(
      const SessionRecord& session, const SourceRecord& source, bool restore_removed,
      const std::function<void(const SessionRecord*, const SourceRecord*)>& authorise);
  // Adds the sources that agents are to take up. Returns their session, which may be a job's.
  std::string add_launch(SessionRecord session, const std::vector<SourceRecord>& sources);
  // Calls a launch off, unless every agent has taken it up. Returns the agents that have not.
  std::vector<std::string> withdraw_launch(const std::string& launch);
  // Returns the last sequence number that the store has, which may be lower than the last one
  // given.
  virtual uint64_t append(Intake& intake,
                          const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) = 0;
  // Why batches are not becoming safe. Empty if they are.
  virtual std::string trouble() const { return {}; }
  // How far the clock that jobs are aligned to is ahead of ours.
  virtual ClockKnot clock_lead() const { return {}; }

  // These two leave out staged sources.
  virtual std::optional<SessionRecord> session(const std::string& id) = 0;
  // Leaves out sessions that no longer exist.
  virtual Snapshot snapshot(const std::vector<std::string>& session_ids) = 0;
  virtual void remove_session(const std::string& id) = 0;
  // Removes the sources of an import that will not finish.
  virtual void remove_staged(const std::string& creator) = 0;
  // In the transaction that ends the staging of this session's sources.
  virtual void note_shown(const std::string& /*session*/) {}

  // The sources that have a journal.
  virtual std::vector<std::pair<std::string, std::shared_ptr<Journal>>> journals();
  // Makes all that the session has so far due for sealing.
  void hurry_sealing(const SessionRecord& session);
  // Fixes the source's clock corrections permanently, up to the end of its journal. The result has
  // no files, and only the sources on the same host.
  Snapshot settle_clock(const SourceRecord& source);

 protected:
  Store(const fs::path& directory, Traits traits)
      : directory_(fs::absolute(directory)), traits_(traits) {}
  void attach(std::unique_ptr<SqlDatabase> database, std::unique_ptr<SegmentStore> segments);

  fs::path journal_directory(const std::string& source_id) const {
    return directory_ / "journal" / source_id;
  }
  // These two are as the catalogue has them, without what is staged.
  std::optional<SessionRecord> shown_session(const std::string& id);
  std::vector<SegmentFile> shown_files(const SessionRecord& shown);
  // The journal's end, on the session's clock, goes into the catalogue.
  void record_end(const SourceRecord& source, const Journal& journal);
  // Called for a file that can't be read. Throws if the file was replaced or removed, and so is not
  // damaged.
  virtual void require_listed(const SegmentFile&) {}

  // Held while a source is added or withdrawn, and so during the three methods below.
  virtual std::mutex& admission_mutex() = 0;
  // Throws to refuse a new source.
  virtual void clear_way_for(const SourceRecord& source) = 0;
  virtual std::shared_ptr<Journal> journal_of(const SourceRecord& source) = 0;
  virtual void close_journals(const std::string& session,
                              const std::vector<SourceRecord>& sources) = 0;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Journal>> journals_;  // by source id

 private:
  std::string session_to_join(const SessionRecord& session, const v1::SourceHeader* header);

  const fs::path directory_;
  const Traits traits_;
  std::unique_ptr<SqlDatabase> database_;
  std::optional<Catalogue> catalogue_;
  std::unique_ptr<SegmentStore> segments_;
  SegmentChecker checker_;
};

}  // namespace kernwire::server
