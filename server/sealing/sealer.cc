#include "server/sealing/sealer.h"

#include <fmt/format.h>

#include "common/os/checksum.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/log.h"
#include "common/text/text.h"
#include "server/base/outage_error.h"
#include "server/query/engine.h"
#include "server/store/index_file.h"
#include "server/store/new_segment.h"

namespace kernwire::server {
namespace {

constexpr auto kPollPeriod = std::chrono::milliseconds(250);
constexpr auto kPollPeriodInPool = std::chrono::milliseconds(100);
constexpr int64_t kRetryDelay = 30 * kSecond;
constexpr int64_t kShortestRetryInPool = kSecond;
constexpr int64_t kLongestRetryInPool = 8 * kSecond;
constexpr int64_t kSealPatience = 600 * kSecond;
constexpr int64_t kStopPatience = 5 * kSecond;
constexpr int64_t kIdleEngineLife = 30 * kSecond;
// An engine that has sealed more would keep the memory.
constexpr int64_t kMostRecordsOfKeptEngine = 200'000;

}  // namespace

Sealer::Sealer(Store& store, int64_t seal_age_ns, OnSealed on_sealed)
    : store_(store), seal_age_ns_(seal_age_ns), on_sealed_(std::move(on_sealed)) {
  const unsigned count =
      store.is_pooled() ? std::clamp(std::thread::hardware_concurrency(), 2U, 32U) : 1;
  for (unsigned i = 0; i < count; ++i) threads_.emplace_back([this] { run(); });
}

Sealer::~Sealer() {
  {
    const std::lock_guard lock(mutex_);
    stop_by_ = monotonic_ns() + kStopPatience;
    stop_requested_.notify_all();
  }
  for (std::thread& thread : threads_) thread.join();
}

bool Sealer::out_of_time() {
  const std::lock_guard lock(mutex_);
  return stop_by_ && monotonic_ns() > *stop_by_;
}

bool Sealer::take(const std::string& source) {
  const std::lock_guard lock(mutex_);
  std::erase_if(taken_until_, [](const auto& entry) { return entry.second < monotonic_ns(); });
  return taken_until_.try_emplace(source, INT64_MAX).second;
}

void Sealer::give_back(const std::string& source, int64_t delay_ns) {
  const std::lock_guard lock(mutex_);
  taken_until_[source] = monotonic_ns() + delay_ns - 1;
}

void Sealer::run() {
  // In a pool, agents and queries wait for it.
  if (!store_.is_pooled()) EngineProcess::give_way_to_others();
  const auto period = store_.is_pooled() ? kPollPeriodInPool : kPollPeriod;
  Engine engine;
  int64_t worked_at = 0;
  for (bool stopping = false; !stopping;) {
    std::unique_lock lock(mutex_);
    stopping = stop_requested_.wait_until(lock, std::chrono::system_clock::now() + period,
                                          [this] { return stop_by_.has_value(); });
    lock.unlock();
    while (seal_what_is_due(stopping, engine)) worked_at = monotonic_ns();
    if (monotonic_ns() - worked_at > kIdleEngineLife) engine.reset();
  }
}

// A job's tasks begin together. Their first files are cut short, so that they are not due together.
int64_t Sealer::seal_age_of(const Journal& journal) const {
  constexpr int64_t kSteps = 64;
  if (!store_.is_pooled() || journal.sealed() > journal.source().sealed_sequence)
    return seal_age_ns_;
  // After a failover, its batches have waited at another collector already.
  const int64_t longest = journal.source().sealed_sequence > 0 ? seal_age_ns_ / 4 : seal_age_ns_;
  return longest / kSteps * (1 + crc_of(journal.source().id) % kSteps);
}

bool Sealer::seal_what_is_due(bool stopping, Engine& engine) {
  const bool is_pooled = store_.is_pooled();
  bool sealed = false;
  for (const auto& [source, journal] : store_.journals()) {
    if (out_of_time() || monotonic_ns() < storage_away_until_) break;
    if (!take(source)) continue;
    int64_t delay = 0;
    if (const auto file = journal->file_to_seal(
            stopping || is_pooled, stopping && is_pooled ? 0 : seal_age_of(*journal))) {
      try {
        seal(*journal, *file, engine);
        journal->set_trouble("");
        sealed = true;
        ++sealed_;
      } catch (const std::exception& error) {
        ++failures_;
        // The longer the file is overdue, the longer the pause.
        const int64_t overdue = monotonic_ns() - file->opened_at - seal_age_ns_;
        delay = is_pooled ? std::clamp(overdue / 2, kShortestRetryInPool, kLongestRetryInPool)
                          : kRetryDelay;
        if (dynamic_cast<const OutageError*>(&error) != nullptr) {
          storage_away_until_ = monotonic_ns() + delay;  // which has been logged
        } else {
          log_line(fmt::format("did not seal {}: {}", file->path.native(), error.what()));
          journal->set_trouble(valid_utf8(cannot_use("the batches that it has", error.what())));
        }
      }
    }
    give_back(source, delay);
  }
  return sealed;
}

void Sealer::seal(Journal& journal, const Journal::File& file, Engine& engine) {
  const auto source = store_.source_to_seal(journal);
  if (!source) return;
  const Snapshot snapshot = store_.settle_clock(*source);
  if (snapshot.sessions.empty()) throw removal_error();
  const SessionRecord& session = snapshot.sessions.front();
  NewSegment made(store_, file.last_sequence);
  Segment& segment = made.segment();
  if (file.until != 0) {
    const ClockTrack& track = snapshot.alignments.at(session.id).track(*source);
    segment.until_ns = file.until + correction_at(track, file.until) - session.origin_ns;
  }
  internal::EngineJob job;
  internal::SealJob& sealing = *job.mutable_seal();
  *sealing.mutable_source() = source_data(snapshot, session, *source, {file});
  sealing.set_segment(segment.id);
  sealing.set_directory(made.folder());
  // In a pool, whichever collector is asked for the timeline makes its own.
  sealing.set_with_index(!store_.is_pooled());

  internal::SealOutcome outcome;
  try {
    Engine used = engine ? std::move(engine) : std::make_unique<EngineProcess>();
    run_engine(
        *used, job, kSealPatience, [this] { return out_of_time(); },
        [&](const internal::EngineReply& reply) { outcome = reply.sealed(); });
    if (store_.is_pooled() && file.records <= kMostRecordsOfKeptEngine) engine = std::move(used);
  } catch (const Error& error) {
    store_.distrust(journal, error.what());
    throw;
  }
  if (outcome.batches() != file.batches) store_.distrust(journal, "the disk has damaged it.");
  segment.kernels = outcome.kernels();
  timeline::keep_new_index(made.folder(), store_.directory(), segment.id);
  made.put_files(*source);
  if (!store_.publish_segment(*source, journal, file, segment)) return;
  made.keep();
  if (on_sealed_) on_sealed_(session.id);
}

}  // namespace kernwire::server
