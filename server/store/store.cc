#include "server/store/store.h"

#include <fmt/format.h>

#include <set>

#include "common/batch_columns.h"
#include "common/error.h"
#include "common/ids.h"
#include "common/sha256.h"
#include "server/timeline/index_file.h"

namespace kernwire::server {
namespace {

constexpr int64_t kLongestRendezvous = 15 * 60 * kSecond;
constexpr const char* kEverySession = "";

// If the disk lost the last batches, the journal must take them again from whoever has them.
std::optional<v1::SourceEnd> sealed_end(const SourceRecord& source) {
  return source.sealed_sequence >= source.end_sequence ? source.end : std::nullopt;
}

bool is_same_job(const SessionRecord& session, const v1::SourceHeader& header) {
  const v1::Job& job = header.run().job();
  if (job.tasks() > 0 && std::ssize(session.sources) >= job.tasks()) return false;
  return std::ranges::none_of(session.sources, [&](const SourceRecord& other) {
    if (!other.header) return false;
    // Tasks that are not told their number all say 0.
    const bool is_same_task = other.header->run().job().task() == job.task() &&
                              (job.task() != 0 || other.host == header.host());
    return is_same_task ||
           std::abs(other.header->started_at_ns() - header.started_at_ns()) > kLongestRendezvous;
  });
}

// A job's id follows from its key, so another collector may have given it to another session. All
// of an export's sources begin at their session's origin, and so agree on the new id.
std::string id_for_export(Catalogue& catalogue, const SessionRecord& session) {
  const auto namesake = catalogue.find_session(session.id);
  if (!namesake || namesake->origin_ns == session.origin_ns) return session.id;
  return session_id_from(
      Sha256().add(fmt::format("{} {}", session.id, session.origin_ns)).finish());
}

}  // namespace

// A snapshot holds the era of each of its sessions in which it was taken, and each era holds the
// next. So a deletion runs only when every snapshot that could see its files has gone, and a reader
// who stalls holds up no other session's.
struct Store::Era {
  ~Era() {
    // One by one, since a long query can leave a chain too long to destroy by recursion.
    while (next && next.use_count() == 1) next = std::exchange(next->next, nullptr);
  }

  std::shared_ptr<void> deletion;  // runs when its last holder goes
  std::shared_ptr<Era> next;
};

Store::Store(const fs::path& directory) : directory_(fs::absolute(directory)), lock_(directory_) {
  const fs::path catalogue = directory_ / "catalogue.sqlite";
  // Recovery deletes whatever the catalogue does not list, which with a new one is everything.
  std::error_code missing;
  if ((fs::file_size(catalogue, missing) == 0 || missing) &&
      !(list_directory(directory_ / "segments").empty() &&
        list_directory(directory_ / "journal").empty())) {
    throw Error(ErrorCode::kPrecondition,
                fmt::format("{} is missing or empty, but its folder holds records. Restore it from "
                            "a backup, or use another folder.",
                            catalogue.native()));
  }
  catalogue_ = open_sqlite_catalogue(catalogue);
  segments_ = open_local_segment_store(directory_ / "segments");
  recover();
}

Store::~Store() = default;

fs::path Store::journal_directory(const std::string& source_id) const {
  return directory_ / "journal" / source_id;
}

void Store::recover() {
  remove_quietly(scratch_directory());
  std::set<std::string> listed;
  std::vector<SegmentFile> unmeasured;
  for (SegmentFile& file : catalogue_->segment_files({})) {
    listed.insert(file.key);
    listed.insert(timeline::index_path(directory_, file.segment));
    if (file.bytes) continue;
    std::error_code missing;
    file.bytes = fs::file_size(segments_->open(file.key), missing);
    if (!missing) unmeasured.push_back(std::move(file));
  }
  if (!unmeasured.empty()) catalogue_->set_sizes(unmeasured);
  for (const std::string& key : segments_->keys()) {
    if (!listed.contains(key)) segments_->remove(key);
  }
  for (const fs::path& index : list_directory(timeline::index_folder(directory_))) {
    if (!listed.contains(index)) remove_quietly(index);
  }
  for (const fs::path& folder : list_directory(report_folder(""))) {
    if (!catalogue_->find_session(folder.filename())) remove_quietly(folder);
  }
  for (const fs::path& path : list_directory(directory_ / "journal")) {
    const auto source = catalogue_->find_source(path.filename());
    if (!source || !source->header) {
      remove_quietly(path);
      continue;
    }
    auto journal = std::make_shared<Journal>(path, *source->header, source->sealed_sequence,
                                             sealed_end(*source));
    record_end(*source, *journal);
    journals_[source->id] = std::move(journal);
  }
  for (const std::string& launch : catalogue_->pending_launches()) withdraw_launch(launch);
}

void Store::record_end(const SourceRecord& source, const Journal& journal) {
  std::optional<v1::SourceEnd> end = journal.end();
  if (!end || source.end) return;
  ClockTrack track;
  extend_track(track, journal.clock_evidence().readings, end->time_ns(), end->time_ns());
  if (track.empty()) {
    const auto known = catalogue_->find_source(source.id);
    if (known && known->clock) track = catalogue_->clock_tracks(source.session)[*known->clock];
  }
  end->set_time_ns(std::clamp<int64_t>(end->time_ns() + correction_at(track, end->time_ns()), 0,
                                       kLatestTime - 1));
  catalogue_->set_end(source.key, *end, journal.received());
}

std::string Store::session_to_join(const SessionRecord& session, const v1::SourceHeader* header) {
  if (header != nullptr && header->has_repacking()) return id_for_export(*catalogue_, session);
  if (session.job.empty()) return session.id;
  const auto ids = catalogue_->session_ids({.owner = session.owner, .job = session.job});
  if (!ids.empty() && (header == nullptr || !header->run().job().key_recurs() ||
                       is_same_job(*catalogue_->find_session(ids.front()), *header))) {
    return ids.front();
  }
  // The id that the job's tasks agreed on may be another owner's, or an earlier job's.
  return catalogue_->find_session(session.id) ? new_session_id() : session.id;
}

std::string Store::add_launch(SessionRecord session, const std::vector<SourceRecord>& sources) {
  const std::lock_guard lock(mutex_);
  session.id = session_to_join(session, nullptr);
  catalogue_->add_sources(session, sources);
  return session.id;
}

Store::Intake Store::open_source(
    const SessionRecord& session, const SourceRecord& source, bool restore_removed,
    const std::function<void(const SessionRecord*, const SourceRecord*)>& authorise) {
  const std::lock_guard lock(mutex_);
  std::optional<SourceRecord> known = catalogue_->find_source(source.id);
  if (!known && !restore_removed && catalogue_->was_removed(source.id)) {
    throw Error(ErrorCode::kNotFound, "session " + session.id + " has been removed.");
  }
  SessionRecord joined = session;
  joined.id = known ? known->session : session_to_join(session, &*source.header);
  // Only its owner matters here. Reading all of a job's sources for each one takes quadratic time.
  const bool is_own =
      !catalogue_->session_ids({.id_prefix = joined.id, .owner = joined.owner}).empty();
  const auto existing = is_own ? joined : catalogue_->find_session(joined.id);
  authorise(existing ? &*existing : nullptr, known ? &*known : nullptr);
  // `import --private` hides a session that is here already, too.
  if (known && restore_removed && session.is_private) catalogue_->add_sources(joined, {});
  if (!known) {
    // A removed session's journal may still be there, for a query that began before.
    if (fs::exists(journal_directory(source.id))) {
      throw Error(ErrorCode::kPrecondition,
                  "session " + session.id + " is still being removed. Try again in a moment.");
    }
    catalogue_->add_sources(joined, {source});
    known = catalogue_->find_source(source.id);
  } else if (!known->header) {
    catalogue_->set_header(*known, *source.header);
    known->header = source.header;
  }
  std::shared_ptr<Journal>& journal = journals_[source.id];
  if (!journal) {
    journal = std::make_shared<Journal>(journal_directory(source.id), *known->header,
                                        known->sealed_sequence, sealed_end(*known));
  }
  return {*known, journal, existing ? existing->owner : session.owner};
}

uint64_t Store::append(Intake& intake,
                       const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) {
  intake.journal->append(batches);
  if (const auto end = intake.journal->end(); end && !intake.source.end) {
    record_end(intake.source, *intake.journal);
    intake.source.end = end;
  }
  return intake.journal->received();
}

std::optional<SessionRecord> Store::session_locked(const std::string& id) {
  auto session = catalogue_->find_session(id);
  if (!session) return std::nullopt;
  for (SourceRecord& source : session->sources) {
    const auto journal = journals_.find(source.id);
    if (journal == journals_.end()) continue;
    for (const Journal::File& file : journal->second->files()) {
      source.kernels += file.kernels;
      source.bytes += static_cast<int64_t>(file.bytes);
    }
  }
  return session;
}

std::optional<SessionRecord> Store::session(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return session_locked(id);
}

Snapshot Store::snapshot(const std::vector<std::string>& session_ids) {
  const std::lock_guard lock(mutex_);
  const auto eras = std::make_shared<std::vector<std::shared_ptr<Era>>>();
  Snapshot snapshot{.pin = eras};
  for (const std::string& id : session_ids) {
    auto session = session_locked(id);
    if (!session) continue;
    eras->push_back(current_era(id));
    std::ranges::move(catalogue_->segment_files(id), std::back_inserter(snapshot.segment_files));
    std::map<int64_t, ClockEvidence> evidence;
    for (const SourceRecord& source : session->sources) {
      const auto journal = journals_.find(source.id);
      if (journal == journals_.end()) continue;
      snapshot.journals[source.key] = journal->second->files();
      evidence[source.key] = journal->second->clock_evidence();
    }
    snapshot.alignments[id] = Alignment(*session, catalogue_->clock_tracks(id), evidence);
    snapshot.sessions.push_back(std::move(*session));
  }
  return snapshot;
}

std::shared_ptr<Store::Era> Store::current_era(const std::string& session) {
  std::shared_ptr<Era>& era = eras_[session];
  if (!era) era = std::make_shared<Era>();
  return era;
}

void Store::delete_when_unused(const std::string& session, std::function<void()> deletion) {
  const std::shared_ptr<void> pending(nullptr, [run = std::move(deletion)](void*) { run(); });
  for (const std::string& scope : {session, std::string(kEverySession)}) {
    const std::shared_ptr<Era> era = current_era(scope);
    era->deletion = pending;
    eras_[scope] = era->next = std::make_shared<Era>();
  }
}

void Store::close_journals(const std::string& session, const std::vector<SourceRecord>& sources) {
  std::vector<fs::path> folders;
  for (const SourceRecord& source : sources) {
    if (auto journal = journals_.extract(source.id)) journal.mapped()->close();
    folders.push_back(journal_directory(source.id));
  }
  delete_when_unused(session, [folders] { std::ranges::for_each(folders, remove_quietly); });
}

void Store::remove_session(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto session = catalogue_->find_session(id);
  if (!session) return;
  std::vector<SegmentFile> files = catalogue_->segment_files(id);
  catalogue_->remove_session(id);
  close_journals(id, session->sources);
  delete_when_unused(id, [this, id, files = std::move(files)] {
    remove_quietly(report_folder(id));
    for (const SegmentFile& file : files) {
      segments_->remove(file.key);
      remove_quietly(timeline::index_path(directory_, file.segment));
    }
  });
}

void Store::withdraw_launch(const std::string& launch) {
  const std::lock_guard lock(mutex_);
  const auto first = catalogue_->find_source(launch);
  if (!first) return;
  std::vector<SourceRecord> sources = catalogue_->find_session(first->session)->sources;
  std::erase_if(sources, [&](const SourceRecord& source) { return source.launch != launch; });
  catalogue_->remove_sources(first->session, launch);
  close_journals(first->session, sources);
}

void Store::expire_segment(const SegmentUsage& segment) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> keys = catalogue_->expire_segment(segment.source, segment.segment);
  delete_when_unused(segment.session, [this, id = segment.segment, keys = std::move(keys)] {
    remove_quietly(timeline::index_path(directory_, id));
    for (const std::string& key : keys) segments_->remove(key);
  });
}

std::vector<SessionUsage> Store::usage() {
  const std::lock_guard lock(mutex_);
  std::map<std::string, int64_t> unsealed;
  for (const auto& [id, journal] : journals_) {
    const auto source = catalogue_->find_source(id);
    for (const Journal::File& file : journal->files())
      unsealed[source ? source->session : ""] += static_cast<int64_t>(file.bytes);
  }
  std::vector<SessionUsage> sessions = catalogue_->session_usage();
  for (SessionUsage& session : sessions) session.bytes += unsealed[session.id];
  return sessions;
}

Store::FileList Store::freeze(const fs::path& catalogue_copy) {
  const std::lock_guard lock(mutex_);
  // First, so that the journals hold every end that it knows of.
  catalogue_->copy_to(catalogue_copy);
  FileList list{.segment_files = catalogue_->segment_files({}), .pin = current_era(kEverySession)};
  for (const auto& [id, journal] : journals_)
    std::ranges::move(journal->files(), std::back_inserter(list.journals));
  return list;
}

std::vector<std::pair<std::string, std::shared_ptr<Journal>>> Store::journals() {
  const std::lock_guard lock(mutex_);
  std::erase_if(eras_, [](const auto& entry) { return entry.second.use_count() == 1; });
  // One that is all sealed, and has no upload holding it, is made again when it is needed.
  std::erase_if(journals_, [this](const auto& entry) {
    if (entry.second.use_count() > 1 || !entry.second->files().empty()) return false;
    rmdir(journal_directory(entry.first).c_str());
    return true;
  });
  return {journals_.begin(), journals_.end()};
}

void Store::hurry_sealing(const SessionRecord& session) {
  const std::lock_guard lock(mutex_);
  for (const SourceRecord& source : session.sources) {
    if (const auto journal = journals_.find(source.id); journal != journals_.end())
      journal->second->hurry();
  }
}

void Store::publish_segment(const SourceRecord& source, Journal& journal,
                            const Journal::File& sealed, const Segment& segment) {
  const std::lock_guard lock(mutex_);
  const auto current = journals_.find(source.id);
  if (current == journals_.end() || current->second.get() != &journal) {
    throw Error(ErrorCode::kNotFound, "the session has been removed.");
  }
  // The end must be in the catalogue before the journal that holds it goes.
  record_end(source, journal);
  catalogue_->publish_segment(source, segment);
  journal.forget_oldest_file();
  delete_when_unused(source.session, [path = sealed.path] { remove_quietly(path); });
}

}  // namespace kernwire::server
