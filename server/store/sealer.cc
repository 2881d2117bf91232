#include "server/store/sealer.h"

#include <fmt/format.h>

#include "common/checksum.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/log.h"
#include "server/query/engine.h"
#include "server/query/engine_process.h"
#include "server/timeline/index_file.h"

namespace kernwire::server {
namespace {

constexpr auto kPollPeriod = std::chrono::milliseconds(250);
constexpr int64_t kRetryDelay = 30 * kSecond;
constexpr int64_t kSealPatience = 600 * kSecond;
constexpr int64_t kStopPatience = 5 * kSecond;

}  // namespace

Sealer::Sealer(Store& store, int64_t seal_age_ns, OnSealed on_sealed)
    : store_(store),
      seal_age_ns_(seal_age_ns),
      on_sealed_(std::move(on_sealed)),
      thread_([this] { run(); }) {}

Sealer::~Sealer() {
  {
    const std::lock_guard lock(mutex_);
    stop_by_ = monotonic_ns() + kStopPatience;
    stop_requested_.notify_all();
  }
  thread_.join();
}

bool Sealer::out_of_time() {
  const std::lock_guard lock(mutex_);
  return stop_by_ && monotonic_ns() > *stop_by_;
}

void Sealer::run() {
  EngineProcess::give_way_to_others();
  for (bool stopping = false; !stopping;) {
    std::unique_lock lock(mutex_);
    stopping = stop_requested_.wait_until(lock, std::chrono::system_clock::now() + kPollPeriod,
                                          [this] { return stop_by_.has_value(); });
    lock.unlock();
    while (seal_what_is_due(stopping)) {
    }
  }
}

bool Sealer::seal_what_is_due(bool stopping) {
  std::erase_if(retry_at_, [](const auto& entry) { return entry.second < monotonic_ns(); });
  bool sealed = false;
  for (const auto& [source, journal] : store_.journals()) {
    if (retry_at_.contains(source) || out_of_time()) continue;
    const auto file = journal->file_to_seal(stopping, seal_age_ns_);
    if (!file) continue;
    try {
      seal(source, *journal, *file);
      sealed = true;
      ++sealed_;
    } catch (const std::exception& error) {
      ++failures_;
      retry_at_[source] = monotonic_ns() + kRetryDelay;
      log_line(fmt::format("did not seal {}: {}", file->path.native(), error.what()));
    }
  }
  return sealed;
}

void Sealer::seal(const std::string& source_id, Journal& journal, const Journal::File& file) {
  const auto source = store_.catalogue().find_source(source_id);
  if (!source) return;
  const Snapshot snapshot = store_.snapshot({source->session});
  if (snapshot.sessions.empty()) return;
  const SessionRecord& session = snapshot.sessions.front();
  const Alignment& alignment = snapshot.alignments.at(session.id);
  const int64_t segment = store_.catalogue().reserve_segment_id();
  const fs::path scratch = store_.scratch_directory() / std::to_string(segment);
  internal::EngineJob job;
  *job.mutable_seal()->mutable_source() = source_data(snapshot, session, *source, {file});
  job.mutable_seal()->set_segment(segment);
  job.mutable_seal()->set_directory(scratch);

  Segment sealed{.last_sequence = file.last_sequence, .kernels = file.kernels};
  alignment.freeze(*source, sealed);
  if (file.until != 0) {
    sealed.until_ns =
        file.until + correction_at(alignment.track(*source), file.until) - session.origin_ns;
  }
  std::vector<SegmentFile>& files = sealed.files;
  try {
    make_directories(scratch);
    run_engine(job, kSealPatience, [this] { return out_of_time(); }, {});
    timeline::keep_new_index(scratch, store_.directory(), segment);
    for (const fs::path& made : list_directory(scratch)) {
      const std::string table = made.stem();
      files.push_back(
          {source->key, segment, file.last_sequence, table,
           fmt::format("{}/session={}/{}{}", table, session.id, segment, made.extension().native()),
           fs::file_size(made), crc_of_file(made)});
      store_.segments().put(made, files.back().key);
    }
    store_.publish_segment(*source, journal, file, sealed);
  } catch (...) {
    for (const SegmentFile& unlisted : files) store_.segments().remove(unlisted.key);
    remove_quietly(timeline::index_path(store_.directory(), segment));
    remove_quietly(scratch);
    throw;
  }
  remove_quietly(scratch);
  if (on_sealed_) on_sealed_(session.id);
}

}  // namespace kernwire::server
