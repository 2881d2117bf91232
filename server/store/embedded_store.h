#pragma once

#include "server/store/store.h"
#include "server/store/store_lock.h"

namespace kernwire::server {

// One collector's data folder. A batch is safe, and queries see it, once it is in a journal. The
// lock is the first base, so that it is held until the catalogue has closed.
class EmbeddedStore final : private StoreLock, public Store, public SealingSteps, public Upkeep {
 public:
  // Recovers from a crash. Throws kExists if another collector has the folder.
  explicit EmbeddedStore(const fs::path& folder);
  ~EmbeddedStore() override;

  SealingSteps& sealing() override { return *this; }
  Upkeep& upkeep() override { return *this; }
  uint64_t append(Intake& intake,
                  const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) override;

  std::optional<SessionRecord> session(const std::string& id) override;
  Snapshot snapshot(const std::vector<std::string>& session_ids) override;
  void remove_session(const std::string& id) override;
  void remove_staged(const std::string& creator) override;
  bool is_caretaker() const override { return true; }
  bool expire_segment(const SegmentUsage& segment) override;
  Usage usage(bool with_segments) override;
  FileList freeze(const fs::path& catalogue_copy) override;

  std::vector<std::pair<std::string, std::shared_ptr<Journal>>> journals() override;
  std::optional<SourceRecord> source_to_seal(Journal& journal) override;
  int64_t reserve_segment() override { return catalogue().reserve_segment_id(); }
  bool publish_segment(const SourceRecord& source, Journal& journal, const Journal::File& sealed,
                       const Segment& segment) override;
  void abandon_segment(const Segment& segment) override;
  // Does nothing, since the journal may be the only copy of its batches.
  void distrust(Journal&, const std::string&) override {}

 private:
  struct Era;

  void recover();
  std::mutex& admission_mutex() override { return mutex_; }
  void clear_way_for(const SourceRecord& source) override;
  std::shared_ptr<Journal> journal_of(const SourceRecord& source) override;
  void close_journals(const std::string& session,
                      const std::vector<SourceRecord>& sources) override;
  std::optional<SessionRecord> session_locked(const std::string& id);
  std::shared_ptr<Era> current_era(const std::string& session);
  void delete_files_when_unused(const std::string& session, std::vector<SegmentFile> files);
  void delete_when_unused(const std::string& session, std::function<void()> deletion);

  std::map<std::string, std::shared_ptr<Era>> eras_;  // by session
};

}  // namespace kernwire::server
