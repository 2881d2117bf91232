#include "server/store/embedded_store.h"

#include <fmt/format.h>

#include <set>

#include "common/os/error.h"
#include "server/store/index_file.h"
#include "server/store/sqlite.h"
#include "server/store/stored_env.h"

namespace kernwire::server {
namespace {

constexpr const char* kEverySession = "";

}  // namespace

// A snapshot holds the current era of each of its sessions, and each era holds the next. So a
// deletion runs only when every snapshot that could see its files has gone, and a stalled reader
// delays no other session's deletions.
struct EmbeddedStore::Era {
  ~Era() {
    // One by one, since a long query can leave a chain too long to destroy by recursion.
    while (next && next.use_count() == 1) next = std::exchange(next->next, nullptr);
  }

  std::shared_ptr<void> deletion;  // runs when its last holder goes
  std::shared_ptr<Era> next;
};

EmbeddedStore::EmbeddedStore(const fs::path& folder)
    : StoreLock(fs::absolute(folder)), Store(folder, {.keeps_journals = true, .has_peers = false}) {
  const fs::path file = directory() / "catalogue.sqlite";
  // Recovery deletes whatever the catalogue does not list. With a new catalogue, it would delete
  // everything.
  std::error_code missing;
  if ((fs::file_size(file, missing) == 0 || missing) &&
      !(list_directory(directory() / "segments").empty() &&
        list_directory(directory() / "journal").empty())) {
    throw Error(ErrorCode::kPrecondition,
                fmt::format("{} is missing or empty, but its folder holds records. Restore it from "
                            "a backup, or use another folder.",
                            file.native()));
  }
  attach(open_sqlite(file), open_local_segment_store(directory() / "segments"));
  remove_env_from_store(database(), directory());
  recover();
}

EmbeddedStore::~EmbeddedStore() = default;

void EmbeddedStore::recover() {
  remove_quietly(scratch_directory());
  std::set<std::string> listed;
  std::vector<SegmentFile> unmeasured;
  for (SegmentFile& file : catalogue().segment_files({})) {
    listed.insert(file.key);
    listed.insert(timeline::index_path(directory(), file.segment));
    if (file.bytes) continue;
    std::error_code missing;
    file.bytes = fs::file_size(segments().open(file.key).path, missing);
    if (!missing) unmeasured.push_back(std::move(file));
  }
  if (!unmeasured.empty()) catalogue().set_sizes(unmeasured);
  segments().list([&](const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      if (!listed.contains(key)) segments().remove(key);
    }
  });
  for (const fs::path& index : list_directory(timeline::index_folder(directory()))) {
    if (!listed.contains(index)) remove_quietly(index);
  }
  for (const fs::path& folder : list_directory(summary_folder(""))) {
    if (!catalogue().find_session(folder.filename())) remove_quietly(folder);
  }
  for (const fs::path& path : list_directory(directory() / "journal")) {
    const auto source = catalogue().find_source(path.filename());
    if (!source || !source->header) {
      remove_quietly(path);
      continue;
    }
    record_end(*source, *journal_of(*source));
  }
  for (const std::string& launch : catalogue().pending_launches()) withdraw_launch(launch);
}

// A removed session's journal may still be there, for a query that began before.
void EmbeddedStore::clear_way_for(const SourceRecord& source) {
  if (!fs::exists(journal_directory(source.id))) return;
  throw Error(ErrorCode::kPrecondition,
              "session " + source.session + " is still being removed. Try again in a moment.");
}

std::shared_ptr<Journal> EmbeddedStore::journal_of(const SourceRecord& source) {
  if (const auto open = journals_.find(source.id); open != journals_.end()) return open->second;
  auto journal = std::make_shared<Journal>(journal_directory(source.id), source);
  return journals_[source.id] = std::move(journal);
}

uint64_t EmbeddedStore::append(
    Intake& intake, const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) {
  intake.journal->append(batches);
  if (const auto end = intake.journal->end(); end && !intake.source.end) {
    record_end(intake.source, *intake.journal);
    intake.source.end = end;
  }
  return intake.journal->received();
}

std::optional<SessionRecord> EmbeddedStore::session_locked(const std::string& id) {
  auto session = shown_session(id);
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

std::optional<SessionRecord> EmbeddedStore::session(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return session_locked(id);
}

Snapshot EmbeddedStore::snapshot(const std::vector<std::string>& session_ids) {
  const std::lock_guard lock(mutex_);
  const auto eras = std::make_shared<std::vector<std::shared_ptr<Era>>>();
  Snapshot snapshot{.pin = eras};
  for (const std::string& id : session_ids) {
    auto session = session_locked(id);
    if (!session) continue;
    eras->push_back(current_era(id));
    std::ranges::move(shown_files(*session), std::back_inserter(snapshot.segment_files));
    std::map<int64_t, ClockEvidence> evidence;
    for (const SourceRecord& source : session->sources) {
      const auto journal = journals_.find(source.id);
      if (journal == journals_.end()) continue;
      snapshot.journals[source.key] = journal->second->files();
      evidence[source.key] = journal->second->clock_evidence();
    }
    snapshot.alignments[id] = Alignment(*session, catalogue().clock_tracks(id), evidence);
    snapshot.sessions.push_back(std::move(*session));
  }
  return snapshot;
}

std::shared_ptr<EmbeddedStore::Era> EmbeddedStore::current_era(const std::string& session) {
  std::shared_ptr<Era>& era = eras_[session];
  if (!era) era = std::make_shared<Era>();
  return era;
}

void EmbeddedStore::delete_when_unused(const std::string& session, std::function<void()> deletion) {
  const std::shared_ptr<void> pending(nullptr, [run = std::move(deletion)](void*) { run(); });
  for (const std::string& scope : {session, std::string(kEverySession)}) {
    const std::shared_ptr<Era> era = current_era(scope);
    era->deletion = pending;
    eras_[scope] = era->next = std::make_shared<Era>();
  }
}

void EmbeddedStore::close_journals(const std::string& session,
                                   const std::vector<SourceRecord>& sources) {
  std::vector<fs::path> folders;
  for (const SourceRecord& source : sources) {
    if (auto journal = journals_.extract(source.id)) journal.mapped()->close(removal_error());
    folders.push_back(journal_directory(source.id));
  }
  delete_when_unused(session, [folders] { std::ranges::for_each(folders, remove_quietly); });
}

void EmbeddedStore::remove_session(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto session = catalogue().find_session(id);
  if (!session) return;
  std::vector<SegmentFile> files = catalogue().segment_files(id);
  catalogue().remove_session(id);
  close_journals(id, session->sources);
  delete_when_unused(id, [this, id] { remove_quietly(summary_folder(id)); });
  delete_files_when_unused(id, std::move(files));
}

void EmbeddedStore::remove_staged(const std::string& creator) {
  const std::lock_guard lock(mutex_);
  const std::vector<SourceRecord> sources = catalogue().staged_sources(creator);
  if (sources.empty()) return;
  std::vector<SegmentFile> files;
  for (const SourceRecord& source : sources)
    std::ranges::move(catalogue().files_of_source(source.key), std::back_inserter(files));
  catalogue().remove_staged(creator);
  // No query reads them, so only a backup can hold this up.
  close_journals(creator, sources);
  delete_files_when_unused(creator, std::move(files));
}

void EmbeddedStore::delete_files_when_unused(const std::string& session,
                                             std::vector<SegmentFile> files) {
  delete_when_unused(session, [this, files = std::move(files)] {
    for (const SegmentFile& file : files) {
      segments().remove(file.key);
      remove_quietly(timeline::index_path(directory(), file.segment));
    }
  });
}

bool EmbeddedStore::expire_segment(const SegmentUsage& segment) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> keys = catalogue().expire_segment(segment.source, segment.segment);
  if (keys.empty()) return false;
  delete_when_unused(segment.session, [this, id = segment.segment, keys = std::move(keys)] {
    remove_quietly(timeline::index_path(directory(), id));
    for (const std::string& key : keys) segments().remove(key);
  });
  return true;
}

Upkeep::Usage EmbeddedStore::usage(bool with_segments) {
  const std::lock_guard lock(mutex_);
  std::map<std::string, int64_t> unsealed;
  for (const auto& [id, journal] : journals_) {
    for (const Journal::File& file : journal->files())
      unsealed[journal->source().session] += static_cast<int64_t>(file.bytes);
  }
  Usage usage{catalogue().session_usage()};
  for (SessionUsage& session : usage.sessions) session.bytes += unsealed[session.id];
  if (with_segments) usage.expirable = catalogue().expirable_segments();
  return usage;
}

Upkeep::FileList EmbeddedStore::freeze(const fs::path& catalogue_copy) {
  const std::lock_guard lock(mutex_);
  // First, so that the journals hold every end that it knows of.
  database().run("VACUUM INTO ?", catalogue_copy.string());
  FileList list{.segment_files = catalogue().segment_files({}), .pin = current_era(kEverySession)};
  for (const auto& [id, journal] : journals_)
    std::ranges::move(journal->files(), std::back_inserter(list.journals));
  return list;
}

std::vector<std::pair<std::string, std::shared_ptr<Journal>>> EmbeddedStore::journals() {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(eras_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  return Store::journals();
}

std::optional<SourceRecord> EmbeddedStore::source_to_seal(Journal& journal) {
  return catalogue().find_source(journal.source().id);
}

bool EmbeddedStore::publish_segment(const SourceRecord& source, Journal& journal,
                                    const Journal::File& sealed, const Segment& segment) {
  const std::lock_guard lock(mutex_);
  journal.require_open();
  // The end must be in the catalogue before the journal that holds it goes.
  record_end(source, journal);
  if (!catalogue().publish_segment(source, segment)) throw removal_error();
  journal.forget_oldest_file();
  delete_when_unused(source.session, [path = sealed.path] { remove_quietly(path); });
  return true;
}

void EmbeddedStore::abandon_segment(const Segment& segment) {
  for (const SegmentFile& unlisted : segment.files) segments().remove(unlisted.key);
  remove_quietly(timeline::index_path(directory(), segment.id));
}

}  // namespace kernwire::server
