#include "server/store/store.h"

#include <fmt/format.h>

#include <set>

#include "common/error.h"
#include "common/host.h"
#include "common/text.h"

namespace kernwire::server {
namespace {

UniqueFd lock_store(const fs::path& directory) {
  make_directories(directory);
  const fs::path path = directory / "lock";
  UniqueFd lock = try_lock(path);
  if (!lock) {
    throw Error(ErrorCode::kExists,
                fmt::format("another collector ({}) is using {}. Stop it, or use another folder.",
                            trim(read_file(path).value_or("")), directory.native()));
  }
  const std::string holder = fmt::format("pid {} on {}\n", getpid(), host_name());
  // Only for the message above, so a full disk must not stop us here.
  if (ftruncate(lock.get(), 0) == 0) {
    [[maybe_unused]] const ssize_t written = write(lock.get(), holder.data(), holder.size());
  }
  return lock;
}

}  // namespace

// A snapshot holds the era in which it was taken, and each era holds the next. So a deletion runs
// only when every snapshot that could see its files has gone.
struct Store::Era {
  ~Era() {
    if (deletion) deletion();
    // One by one, since a long query can leave a chain too long to destroy by recursion.
    while (next && next.use_count() == 1) next = std::exchange(next->next, nullptr);
  }

  std::function<void()> deletion;
  std::shared_ptr<Era> next;
};

Store::Store(const fs::path& directory)
    : directory_(fs::absolute(directory)),
      lock_(lock_store(directory_)),
      era_(std::make_shared<Era>()) {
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
  for (SegmentFile& file : catalogue_->segment_files({})) listed.insert(std::move(file.key));
  for (const std::string& key : segments_->keys()) {
    if (!listed.contains(key)) segments_->remove(key);
  }
  for (const fs::path& path : list_directory(directory_ / "journal")) {
    const auto source = catalogue_->find_source(path.filename());
    if (!source || !source->header) {
      remove_quietly(path);
      continue;
    }
    auto journal =
        std::make_shared<Journal>(path, *source->header, source->sealed_sequence, source->end);
    if (journal->end() && !source->end) catalogue_->set_end(source->key, *journal->end());
    journals_[source->id] = std::move(journal);
  }
}

Store::Intake Store::open_source(
    const SessionRecord& session, const SourceRecord& source, bool restore_removed,
    const std::function<void(const SessionRecord*, const SourceRecord*)>& authorise) {
  const std::lock_guard lock(mutex_);
  std::optional<SourceRecord> known = catalogue_->find_source(source.id);
  if (!known && !restore_removed && catalogue_->was_removed(source.id)) {
    throw Error(ErrorCode::kNotFound, "session " + session.id + " has been removed.");
  }
  const auto existing = catalogue_->find_session(known ? known->session : session.id);
  authorise(existing ? &*existing : nullptr, known ? &*known : nullptr);
  if (!known) {
    // A removed session's journal may still be there, for a query that began before.
    if (fs::exists(journal_directory(source.id))) {
      throw Error(ErrorCode::kPrecondition,
                  "session " + session.id + " is still being removed. Try again in a moment.");
    }
    known = catalogue_->add_source(session, source);
  } else if (!known->header) {
    catalogue_->set_header(*known, *source.header);
    known->header = source.header;
  }
  std::shared_ptr<Journal>& journal = journals_[source.id];
  if (!journal) {
    journal = std::make_shared<Journal>(journal_directory(source.id), *known->header,
                                        known->sealed_sequence, known->end);
  }
  return {*known, journal};
}

uint64_t Store::append(Intake& intake,
                       const google::protobuf::RepeatedPtrField<v1::EncodedBatch>& batches) {
  intake.journal->append(batches);
  if (const auto end = intake.journal->end(); end && !intake.source.end) {
    catalogue_->set_end(intake.source.key, *end);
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
    for (const Journal::File& file : journal->second->files()) source.kernels += file.kernels;
  }
  return session;
}

std::optional<SessionRecord> Store::session(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return session_locked(id);
}

Snapshot Store::snapshot(const std::vector<std::string>& session_ids) {
  const std::lock_guard lock(mutex_);
  Snapshot snapshot{.pin = era_};
  for (const std::string& id : session_ids) {
    auto session = session_locked(id);
    if (!session) continue;
    std::ranges::move(catalogue_->segment_files(id), std::back_inserter(snapshot.segment_files));
    for (const SourceRecord& source : session->sources) {
      const auto journal = journals_.find(source.id);
      if (journal != journals_.end()) snapshot.journals[source.key] = journal->second->files();
    }
    snapshot.sessions.push_back(std::move(*session));
  }
  return snapshot;
}

void Store::delete_when_unused(std::function<void()> deletion) {
  era_->deletion = std::move(deletion);
  era_->next = std::make_shared<Era>();
  era_ = std::shared_ptr(era_->next);
}

void Store::remove_locked(const SessionRecord& session) {
  std::vector<SegmentFile> files = catalogue_->segment_files(session.id);
  catalogue_->remove_session(session.id);
  std::vector<fs::path> folders;
  for (const SourceRecord& source : session.sources) {
    if (auto journal = journals_.extract(source.id)) journal.mapped()->close();
    folders.push_back(journal_directory(source.id));
  }
  delete_when_unused([this, files = std::move(files), folders] {
    for (const SegmentFile& file : files) segments_->remove(file.key);
    for (const fs::path& folder : folders) remove_quietly(folder);
  });
}

void Store::remove_session(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (const auto session = catalogue_->find_session(id)) remove_locked(*session);
}

bool Store::withdraw_launch(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto session = catalogue_->find_session(id);
  if (session && session->sources.front().header) return false;
  if (session) remove_locked(*session);
  return true;
}

std::vector<std::pair<std::string, std::shared_ptr<Journal>>> Store::journals() {
  const std::lock_guard lock(mutex_);
  // One that is all sealed, and has no upload holding it, is made again when it is needed.
  std::erase_if(journals_, [this](const auto& entry) {
    if (entry.second.use_count() > 1 || !entry.second->files().empty()) return false;
    rmdir(journal_directory(entry.first).c_str());
    return true;
  });
  return {journals_.begin(), journals_.end()};
}

void Store::publish_segment(const SourceRecord& source, Journal& journal,
                            const Journal::File& sealed, const std::vector<SegmentFile>& files) {
  const std::lock_guard lock(mutex_);
  const auto current = journals_.find(source.id);
  if (current == journals_.end() || current->second.get() != &journal) {
    throw Error(ErrorCode::kNotFound, "the session has been removed.");
  }
  // The end must be in the catalogue before the journal that holds it goes.
  if (journal.end() && !source.end) catalogue_->set_end(source.key, *journal.end());
  catalogue_->publish_segment(source.key, sealed.last_sequence, sealed.kernels, files);
  journal.forget_oldest_file();
  delete_when_unused([path = sealed.path] { remove_quietly(path); });
}

}  // namespace kernwire::server
