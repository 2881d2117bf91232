#include "server/pool/pooled_store.h"

#include "server/pool/bucket_store.h"
#include "server/pool/catalogue_copy.h"
#include "server/pool/file_hold.h"
#include "server/pool/identity.h"
#include "server/pool/reservations.h"
#include "server/store/sqlite.h"

namespace kernwire::server {
namespace {

// Beyond this, a source's backlog waits in its agent's spool and not on our disk.
constexpr size_t kMostJournalFiles = 3;
constexpr auto kPauseWhenBehind = std::chrono::milliseconds(500);

}  // namespace

PooledStore::PooledStore(const fs::path& folder, const PoolOptions& options)
    : StoreLock(fs::absolute(folder)),
      Store(folder, {.keeps_journals = false, .has_peers = true}),
      bucket_(std::make_shared<Bucket>(options.bucket)) {
  auto postgres = std::make_unique<Postgres>(options.catalogue);
  postgres_ = postgres.get();
  pair_catalogue_with_bucket(*postgres, *bucket_);
  for (const char* part : {"journal", "scratch", "cache"}) remove_quietly(directory() / part);
  attach(std::move(postgres),
         std::make_unique<BucketStore>(bucket_, directory() / "cache/segments",
                                       options.cache_bytes - options.derived_cache_bytes()));
  membership_.emplace(database(),
                      [this] { return bucket_->has_any_trouble() || !disk_.trouble().empty(); });
  compactor_.emplace(*this, options.longest_segment_ns);
}

PooledStore::~PooledStore() = default;

std::string PooledStore::catalogue_trouble() const {
  if (std::string trouble = postgres_->outage().trouble(); !trouble.empty()) return trouble;
  return membership_->is_overdue() ? postgres_->outage().error("it does not answer").what() : "";
}

std::string PooledStore::trouble() const {
  const std::string trouble = catalogue_trouble();
  return trouble.empty() ? bucket_->trouble() : trouble;
}

Readiness PooledStore::readiness() const {
  // Without the catalogue it can do nothing, nor learn how the others are.
  if (std::string trouble = catalogue_trouble(); !trouble.empty()) return {trouble, true};
  for (const std::string& trouble :
       {bucket_->trouble(), bucket_->reading_trouble(), disk_.trouble()}) {
    if (!trouble.empty()) return {trouble, membership_->has_sound_peer()};
  }
  return {};
}

void PooledStore::require_listed(const SegmentFile& file) {
  if (!database().run("SELECT 1 FROM segment_files WHERE key = ?", file.key).empty()) return;
  throw Error(ErrorCode::kPrecondition,
              "the session's files were replaced or removed while this waited. Try again, or raise "
              "the collector's --grace.");
}

void PooledStore::drop_journal(const std::string& source_id, const std::string& reason) {
  if (auto journal = journals_.extract(source_id))
    journal.mapped()->close({ErrorCode::kUnavailable, reason});
  remove_quietly(journal_directory(source_id));
}

// The journals are never closed as "removed", which would make the agent empty its spool. If the
// session was removed, the agent learns that from the catalogue when it redials.
void PooledStore::close_journals(const std::string&, const std::vector<SourceRecord>& sources) {
  const std::lock_guard lock(mutex_);
  for (const SourceRecord& source : sources) drop_journal(source.id, removal_error().what());
}

void PooledStore::clear_way_for(const SourceRecord& source) {
  close_journals(source.session, {source});
}

void PooledStore::distrust(Journal& journal, const std::string& reason) {
  const std::lock_guard lock(mutex_);
  const auto current = journals_.find(journal.source().id);
  if (current == journals_.end() || current->second.get() != &journal) return;
  drop_journal(journal.source().id, "the collector has dropped its copy of the batches: " + reason);
}

std::shared_ptr<Journal> PooledStore::journal_of(const SourceRecord& source) {
  const std::lock_guard lock(mutex_);
  const auto open = journals_.find(source.id);
  // If the key differs, the source was removed and added again through another collector.
  if (open != journals_.end() && open->second->source().key == source.key) {
    open->second->catch_up(source);
    return open->second;
  }
  drop_journal(source.id, removal_error().what());
  auto journal = std::make_shared<Journal>(journal_directory(source.id), source);
  return journals_[source.id] = std::move(journal);
}

uint64_t PooledStore::append(Intake& intake,
                             const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) {
  if (batches.empty() || intake.journal->files().size() <= kMostJournalFiles) {
    intake.journal->append(batches);
  } else {
    std::this_thread::sleep_for(kPauseWhenBehind);
    intake.journal->require_open();
  }
  return intake.journal->received();
}

std::optional<SessionRecord> PooledStore::session(const std::string& id) {
  return shown_session(id);
}

Snapshot PooledStore::snapshot(const std::vector<std::string>& session_ids) {
  Snapshot snapshot;
  database().at_one_moment([&] {
    for (const std::string& id : session_ids) {
      auto session = shown_session(id);
      if (!session) continue;
      std::ranges::move(shown_files(*session), std::back_inserter(snapshot.segment_files));
      snapshot.alignments[id] = Alignment(*session, catalogue().clock_errors(id), {});
      snapshot.sessions.push_back(std::move(*session));
    }
  });
  return snapshot;
}

// The caretaker deletes the files, here and below.
void PooledStore::remove_session(const std::string& id) {
  const auto session = catalogue().find_session(id);
  if (!session) return;
  catalogue().remove_session(id);
  close_journals(id, session->sources);
}

void PooledStore::remove_staged(const std::string& creator) {
  // Without the lock, we might close the journals of an import that has just begun the same sources
  // again.
  const std::lock_guard lock(admitting_);
  const std::vector<SourceRecord> sources = catalogue().staged_sources(creator);
  catalogue().remove_staged(creator);
  close_journals({}, sources);
}

void PooledStore::note_shown(const std::string& session) {
  database().insert("stale_manifests (session)", {{session}});
}

bool PooledStore::expire_segment(const SegmentUsage& segment) {
  return !catalogue().expire_segment(segment.source, segment.segment).empty();
}

// Read from one snapshot, so that two collectors would choose the same data to delete.
Upkeep::Usage PooledStore::usage(bool with_segments) {
  Usage usage;
  database().at_one_moment([&] {
    usage.sessions = catalogue().session_usage();
    if (with_segments) usage.expirable = catalogue().expirable_segments();
  });
  return usage;
}

Upkeep::FileList PooledStore::freeze(const fs::path& catalogue_copy) {
  const auto hold = std::make_shared<FileHold>(database());
  const std::unique_ptr<SqlDatabase> copy = open_sqlite(catalogue_copy);
  CatalogueCopy(database()).write_to(*copy);
  return {.segment_files = Catalogue(*copy).segment_files({}), .pin = hold};
}

void PooledStore::forget_oldest_file(Journal& journal) {
  // Under the mutex, or the name might by now be that of a newer journal's file.
  const std::lock_guard lock(mutex_);
  journal.require_open();
  remove_quietly(journal.files().front().path);
  journal.forget_oldest_file();
}

std::optional<SourceRecord> PooledStore::source_to_seal(Journal& journal) {
  auto source = catalogue().find_source(journal.source().id);
  if (!source || source->key != journal.source().key) {
    distrust(journal, removal_error().what());
    return std::nullopt;
  }
  journal.catch_up(*source);
  if (journal.sealed() < journal.files().front().last_sequence) return source;
  forget_oldest_file(journal);
  return std::nullopt;
}

int64_t PooledStore::reserve_segment() {
  return reserve_segment_for(database(), membership_->id());
}

bool PooledStore::publish_segment(const SourceRecord& source, Journal& journal,
                                  const Journal::File& sealed, const Segment& segment) {
  journal.require_open();
  bool is_next = false;
  catalogue().changing_files(source.key, [&] {
    is_next = catalogue().publish_segment(source, segment);
    if (!is_next) return;
    use_reservation(database(), segment.id);
    if (journal.end() && journal.received() == sealed.last_sequence) record_end(source, journal);
    compactor_->note_sealed(source, segment, sealed.records);
  });
  if (!is_next) return false;
  forget_oldest_file(journal);
  compactor_->consider(source.id);
  return true;
}

void PooledStore::abandon_segment(const Segment& segment) {
  try {
    give_up_reservation(database(), segment);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caretaker ends it
  }
}

}  // namespace kernwire::server
