#pragma once

#include "server/base/readiness.h"
#include "server/pool/compactor.h"
#include "server/pool/membership.h"
#include "server/pool/pool_options.h"
#include "server/pool/postgres.h"
#include "server/store/disk_check.h"
#include "server/store/store.h"
#include "server/store/store_lock.h"

namespace kernwire::server {

// One collector's view of a store in PostgreSQL and S3. Its folder holds nothing that needs
// keeping, since a batch is safe only once it is sealed. Two collectors may hold batches of one
// source: the catalogue takes a segment only if it begins where the last one ended.
class PooledStore final : private StoreLock, public Store, public SealingSteps, public Upkeep {
 public:
  // Throws Error, also if the catalogue and the bucket are not of one store.
  PooledStore(const fs::path& folder, const PoolOptions& options);
  ~PooledStore() override;

  Bucket& bucket() { return *bucket_; }
  Compactor& compactor() { return *compactor_; }
  const Membership& membership() const { return *membership_; }
  // Waits for nothing.
  Readiness readiness() const;

  SealingSteps& sealing() override { return *this; }
  Upkeep& upkeep() override { return *this; }
  uint64_t append(Intake& intake,
                  const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) override;
  std::string trouble() const override;
  ClockKnot clock_lead() const override { return membership_->clock_lead(); }

  std::optional<SessionRecord> session(const std::string& id) override;
  Snapshot snapshot(const std::vector<std::string>& session_ids) override;
  void remove_session(const std::string& id) override;
  void remove_staged(const std::string& creator) override;
  void note_shown(const std::string& session) override;
  bool is_caretaker() const override { return membership_->is_eldest(); }
  bool expire_segment(const SegmentUsage& segment) override;
  Usage usage(bool with_segments) override;
  FileList freeze(const fs::path& catalogue_copy) override;

  std::optional<SourceRecord> source_to_seal(Journal& journal) override;
  int64_t reserve_segment() override;
  bool publish_segment(const SourceRecord& source, Journal& journal, const Journal::File& sealed,
                       const Segment& segment) override;
  void abandon_segment(const Segment& segment) override;
  void distrust(Journal& journal, const std::string& reason) override;

 private:
  std::string catalogue_trouble() const;
  void require_listed(const SegmentFile& file) override;
  // A mutex of its own. Sealing needs the journals' mutex, and must go on while another collector
  // holds admission up.
  std::mutex& admission_mutex() override { return admitting_; }
  void clear_way_for(const SourceRecord& source) override;
  std::shared_ptr<Journal> journal_of(const SourceRecord& source) override;
  void close_journals(const std::string& session,
                      const std::vector<SourceRecord>& sources) override;
  // Call it with the mutex held. The source's upload ends, and its agent resends everything that is
  // not sealed.
  void drop_journal(const std::string& source_id, const std::string& reason);
  void forget_oldest_file(Journal& journal);

  const std::shared_ptr<Bucket> bucket_;
  std::mutex admitting_;
  Postgres* postgres_ = nullptr;
  DiskCheck disk_{directory()};
  std::optional<Membership> membership_;
  std::optional<Compactor> compactor_;
};

}  // namespace kernwire::server
