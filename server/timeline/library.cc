#include "server/timeline/library.h"

#include <fmt/format.h>

#include <set>
#include <thread>

#include "common/os/clock.h"
#include "common/schema/stored_tables.h"
#include "server/base/parallel.h"
#include "server/query/engine.h"
#include "server/store/index_file.h"

namespace kernwire::timeline {
namespace {

// Runs the work on as many threads as there can be readers.
void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  server::in_parallel(count, std::min<size_t>(Readers::kMost, std::thread::hardware_concurrency()),
                      work);
}

}  // namespace

size_t Library::Tail::memory_bytes() const {
  size_t bytes = source.size();
  for (const SharedIndex& index : indexes) bytes += index->memory_bytes();
  return bytes;
}

Library::SegmentJob Library::job_for(const server::Snapshot& snapshot, int64_t segment,
                                     const std::set<std::string>& tables) {
  SegmentJob made;
  made.job.set_is_segment(true);
  for (const server::SegmentFile& file : snapshot.segment_files) {
    if (file.segment != segment || !(tables.empty() || tables.contains(file.table))) continue;
    auto local = store_.open_intact(file);
    if (!local) {
      made.damaged = file.key;
      continue;
    }
    internal::TableFile& entry = *made.job.add_files();
    entry.set_table(file.table);
    entry.set_path(local->path);
    made.opened.push_back(std::move(*local));
  }
  return made;
}

SharedIndex Library::find_index(int64_t segment) {
  const fs::path path = index_path(store_.directory(), segment);
  if (SharedIndex known = segments_.find(path)) return known;
  try {
    return segments_.keep(path, Index::from_file(path));
  } catch (const BadIndex&) {
    return nullptr;
  }
}

SharedIndex Library::make_index(const server::Snapshot& snapshot, int64_t segment) {
  if (SharedIndex made_meanwhile = find_index(segment)) return made_meanwhile;
  const fs::path path = index_path(store_.directory(), segment);
  const SegmentJob whole = job_for(snapshot, segment, {});
  std::string bytes = readers_.run(whole.job);
  // The session has a note about that file, which may yet be restored.
  if (!whole.damaged.empty()) return segments_.keep(path, Index::from_bytes(std::move(bytes)));
  try {
    make_directories(path.parent_path());
    write_file_atomically(path, bytes);
    return segments_.keep(path, Index::from_file(path));
  } catch (const Error&) {
    return segments_.keep(path, Index::from_bytes(std::move(bytes)));  // the disk is full
  }
}

void Library::discard(const BadIndex& bad) {
  remove_quietly(bad.path);
  segments_.forget_if([&bad](const std::string& path) { return path == bad.path.native(); });
}

std::shared_ptr<const Library::Tail> Library::read_tail(const Pieces& pieces,
                                                        const server::SourceRecord& source,
                                                        size_t file, int64_t staleness_ns) {
  const std::vector<server::Journal::File>& files = pieces.snapshot.journals.at(source.key);
  internal::IndexJob job;
  internal::SourceData& data = *job.mutable_journal();
  data = server::source_data(pieces.snapshot, pieces.session(), source, {files[file]});

  internal::SourceData basis;
  basis.set_key(data.key());
  basis.set_origin_ns(data.origin_ns());
  *basis.mutable_clock() = data.clock();
  basis.set_sealed_sequence(file == 0 ? source.sealed_sequence : files[file - 1].last_sequence);
  Tail tail{basis.SerializeAsString(), basis.sealed_sequence()};
  if (auto known = tails_.find(files[file].path); known && known->source == tail.source) {
    if (known->last_sequence >= files[file].last_sequence ||
        (!source.end && monotonic_ns() - known->read_at < staleness_ns)) {
      return known;
    }
    tail = *known;
  }
  data.set_sealed_sequence(tail.last_sequence);
  tail.indexes.push_back(std::make_shared<Index>(Index::from_bytes(readers_.run(job))));
  tail.last_sequence = files[file].last_sequence;
  tail.read_at = monotonic_ns();
  return tails_.keep(files[file].path, std::move(tail));
}

Pieces Library::open(const std::string& session, int64_t staleness_ns,
                     const std::function<bool()>& should_stop) {
  Pieces pieces{store_.snapshot({session})};
  if (pieces.snapshot.sessions.empty())
    throw Error(ErrorCode::kNotFound, "session " + session + " has been removed.");

  std::set<int64_t> seen;
  std::vector<size_t> missing;
  for (const server::SegmentFile& file : pieces.snapshot.segment_files) {
    if (!seen.insert(file.segment).second) continue;
    pieces.all.push_back({file.source, file.segment, find_index(file.segment)});
    if (!pieces.all.back().index) missing.push_back(pieces.all.size() - 1);
  }
  in_parallel(missing.size(), [&](size_t i) {
    Piece& piece = pieces.all[missing[i]];
    if (!should_stop()) piece.index = make_index(pieces.snapshot, *piece.segment);
  });
  pieces.unindexed = static_cast<int64_t>(
      std::erase_if(pieces.all, [](const Piece& piece) { return !piece.index; }));
  if (pieces.unindexed > 0) return pieces;

  std::vector<std::pair<const server::SourceRecord*, size_t>> files;
  for (const server::SourceRecord& source : pieces.session().sources) {
    for (size_t i = 0; i < pieces.snapshot.journals[source.key].size(); ++i)
      files.emplace_back(&source, i);
  }
  if (staleness_ns == 0)
    tails_.forget_if([](const std::string& path) { return !fs::exists(path); });
  std::vector<std::shared_ptr<const Tail>> tails(files.size());
  in_parallel(files.size(), [&](size_t i) {
    tails[i] = read_tail(pieces, *files[i].first, files[i].second, staleness_ns);
  });
  for (size_t i = 0; i < files.size(); ++i) {
    for (const SharedIndex& index : tails[i]->indexes)
      pieces.all.push_back({files[i].first->key, std::nullopt, index});
  }
  return pieces;
}

std::vector<SharedIndex> Library::read_slices(const Pieces& pieces,
                                              const std::vector<SliceRef>& slices,
                                              const std::function<bool()>& abandoned) {
  const auto key_of = [&slices](size_t i) {
    return fmt::format("{} {}", *slices[i].first->segment, slices[i].second->SerializeAsString());
  };
  std::vector<SharedIndex> indexes;
  std::vector<size_t> missing;
  for (size_t i = 0; i < slices.size(); ++i) {
    if (!indexes.emplace_back(slices_.find(key_of(i)))) missing.push_back(i);
  }
  in_parallel(missing.size(), [&](size_t n) {
    if (abandoned()) throw Error(ErrorCode::kCancelled, "it was abandoned.");
    const size_t i = missing[n];
    const auto needed = schema::with_dictionaries(slices[i].second->table());
    std::set<std::string> tables(needed.begin(), needed.end());
    tables.insert("collectives");
    SegmentJob part = job_for(pieces.snapshot, *slices[i].first->segment, tables);
    if (!part.damaged.empty()) {
      throw Error(ErrorCode::kPrecondition,
                  "this part of the timeline can't be shown at this zoom. " +
                      store_.segments().describe_damage(part.damaged) +
                      ". Restore that file from a backup.");
    }
    *part.job.mutable_slice() = *slices[i].second;
    indexes[i] = slices_.keep(key_of(i), Index::from_bytes(readers_.run(part.job)));
  });
  return indexes;
}

}  // namespace kernwire::timeline
