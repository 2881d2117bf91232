#include "server/store/staged_imports.h"

#include "common/os/ids.h"
#include "common/os/log.h"

namespace kernwire::server {
namespace {

constexpr int64_t kBeat = 3 * kSecond;
constexpr int64_t kPresumedDeadAfter = 15 * kSecond;
// Looking reads every source's row.
constexpr int64_t kRestsPerLook = 50;

}  // namespace

StagedImports::Stage::Stage(StagedImports& imports)
    : imports_(imports), creator_(std::string(SourceRecord::kStagedPrefix) + new_source_id()) {
  const std::lock_guard lock(imports_.mutex_);
  imports_.open_.insert(creator_);
}

StagedImports::Stage::~Stage() {
  try {
    if (!has_finished_) imports_.store_.remove_staged(creator_);
  } catch (const std::exception& error) {
    log_line(std::string("an unfinished import will be removed later: ") + error.what());
  }
  const std::lock_guard lock(imports_.mutex_);
  imports_.open_.erase(creator_);
}

std::set<std::string> StagedImports::Stage::finish(const std::set<std::string>& sources,
                                                   const std::string& creator) {
  Store& store = imports_.store_;
  std::set<std::string> sessions;
  store.catalogue().admitting([&] {
    for (const std::string& id : sources) {
      const auto source = store.catalogue().find_source(id);
      if (!source || (source->is_staged() && source->creator != creator_)) {
        throw Error(ErrorCode::kNotFound,
                    "a part of the import was removed before the rest had come. Import it again.");
      }
      sessions.insert(source->session);
    }
    store.database().run("UPDATE sources SET creator = ? WHERE creator = ?", creator, creator_);
    for (const std::string& session : sessions) store.note_shown(session);
  });
  has_finished_ = true;
  return sessions;
}

StagedImports::StagedImports(Store& store) : store_(store) {
  if (store_.has_peers()) {
    keeping_alive_.emplace(kBeat, [this] { keep_alive(); });
    removing_.emplace(kBeat, [this] { remove_abandoned(); }, kRestsPerLook);
    return;
  }
  try {
    remove_abandoned();
  } catch (const Error& error) {  // a collector must start on a full disk too
    log_line(std::string("an unfinished import will be removed later: ") + error.what());
  }
}

std::set<std::string> StagedImports::open_stages() {
  const std::lock_guard lock(mutex_);
  return open_;
}

// Only its newest source, since these times also give the order in which sources ended.
void StagedImports::keep_alive() {
  SqlDatabase& db = store_.database();
  for (const std::string& creator : open_stages()) {
    db.run(
        "UPDATE sources SET active_at_ns = ?1 WHERE active_at_ns < ?1 AND creator = ?2 AND key = "
        "(SELECT max(key) FROM sources WHERE creator = ?2)",
        db.now_ns(), creator);
  }
}

void StagedImports::remove_abandoned() {
  SqlDatabase& db = store_.database();
  const std::vector<std::string> quiet = db.select(
      SqlDatabase::Row::first_text,
      "SELECT creator FROM sources WHERE creator LIKE ? GROUP BY 1 HAVING max(active_at_ns) < ?",
      std::string(SourceRecord::kStagedPrefix) + "%",
      store_.has_peers() ? db.now_ns() - kPresumedDeadAfter : INT64_MAX);
  // After the look, so that an import that has just begun is among them.
  const std::set<std::string> open = open_stages();
  for (const std::string& creator : quiet) {
    if (!open.contains(creator)) store_.remove_staged(creator);
  }
}

}  // namespace kernwire::server
