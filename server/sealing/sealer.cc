#include "server/sealing/sealer.h"

#include <fmt/format.h>

#include <deque>

#include "common/os/checksum.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/log.h"
#include "common/text/text.h"
#include "server/base/outage_error.h"
#include "server/base/parallel.h"
#include "server/sealing/draft_segment.h"

namespace kernwire::server {
namespace {

using Journals = std::vector<std::pair<std::string, std::shared_ptr<Journal>>>;

constexpr auto kPollPeriod = std::chrono::milliseconds(100);
constexpr int64_t kRetryDelay = 30 * kSecond;
constexpr int64_t kShortestRetryInPool = kSecond;
constexpr int64_t kLongestRetryInPool = 8 * kSecond;
constexpr int64_t kStopPatience = 5 * kSecond;
// An engine keeps the memory that its largest file took.
constexpr int64_t kRecordsOfLargeFile = 200'000;
constexpr int64_t kEngineLifeAfterLargeFile = 3 * kSecond;
constexpr int64_t kEngineLifeInPool = 30 * kSecond;
constexpr int64_t kMostOpenRecordsOfSession = 2'000'000;
constexpr unsigned kMostFilesAtOnce = 4;

// A query must decode all that is unsealed, and a job's many files may be too much together though
// none is full. Sealing the largest makes the fewest segments.
void hurry_crowded_sessions(const Journals& journals) {
  struct OpenFiles {
    int64_t records = 0;
    int64_t most_records = 0;
    Journal* largest = nullptr;
  };
  std::map<std::string, OpenFiles> sessions;
  for (const auto& [source, journal] : journals) {
    const std::vector<Journal::File> files = journal->files();
    if (files.size() != 1) continue;
    OpenFiles& open = sessions[journal->source().session];
    open.records += files.front().records;
    if (files.front().records <= open.most_records) continue;
    open.most_records = files.front().records;
    open.largest = journal.get();
  }
  for (const auto& [session, open] : sessions) {
    if (open.records > kMostOpenRecordsOfSession && open.most_records >= kRecordsOfLargeFile)
      open.largest->hurry();
  }
}

// A source that has ended needs no core for its program, so its backlog gets several.
std::vector<Journal::File> with_backlog(const Journal& journal, const Journal::File& oldest) {
  if (!journal.end()) return {oldest};
  std::vector<Journal::File> files = journal.files();
  const unsigned at_once = std::clamp(std::thread::hardware_concurrency(), 1U, kMostFilesAtOnce);
  if (files.size() > at_once) files.resize(at_once);
  return files;
}

}  // namespace

Sealer::Sealer(Store& store, int64_t seal_age_ns, OnSealed on_sealed)
    : store_(store),
      is_awaited_(!store.keeps_journals()),
      seal_age_ns_(seal_age_ns),
      on_sealed_(std::move(on_sealed)) {
  const unsigned count = is_awaited_ ? std::clamp(std::thread::hardware_concurrency(), 2U, 32U) : 1;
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
  if (!is_awaited_) EngineProcess::give_way_to_others();
  Engines engines;
  for (bool stopping = false; !stopping;) {
    std::unique_lock lock(mutex_);
    stopping = stop_requested_.wait_until(lock, std::chrono::system_clock::now() + kPollPeriod,
                                          [this] { return stop_by_.has_value(); });
    lock.unlock();
    while (seal_what_is_due(stopping, engines)) {
    }
    if (monotonic_ns() > engines.kept_until) engines = {};
  }
}

// A job's tasks begin together. Their first files are cut short, so that they are not due together.
int64_t Sealer::seal_age_of(const Journal& journal) const {
  constexpr int64_t kSteps = 64;
  if (!is_awaited_ || journal.sealed() > journal.source().sealed_sequence) return seal_age_ns_;
  // After a failover, its batches have waited at another collector already.
  const int64_t longest = journal.source().sealed_sequence > 0 ? seal_age_ns_ / 4 : seal_age_ns_;
  return longest / kSteps * (1 + crc_of(journal.source().id) % kSteps);
}

bool Sealer::seal_what_is_due(bool stopping, Engines& engines) {
  const Journals journals = store_.journals();
  if (!is_awaited_) hurry_crowded_sessions(journals);
  bool sealed = false;
  for (const auto& [source, journal] : journals) {
    if (out_of_time() || monotonic_ns() < storage_away_until_) break;
    if (!take(source)) continue;
    int64_t delay = 0;
    if (const auto file = journal->file_to_seal(
            stopping || is_awaited_, stopping && is_awaited_ ? 0 : seal_age_of(*journal))) {
      try {
        // In a pool, other threads have the other cores.
        seal(*journal, is_awaited_ ? std::vector{*file} : with_backlog(*journal, *file), engines);
        journal->set_trouble("");
        sealed = true;
      } catch (const std::exception& error) {
        delay = note_failure(*journal, *file, error);
      }
    }
    give_back(source, delay);
  }
  return sealed;
}

int64_t Sealer::note_failure(Journal& journal, const Journal::File& file,
                             const std::exception& error) {
  ++failures_;
  // The longer the file is overdue, the longer the pause.
  const int64_t overdue = monotonic_ns() - file.opened_at - seal_age_ns_;
  const int64_t delay = is_awaited_
                            ? std::clamp(overdue / 2, kShortestRetryInPool, kLongestRetryInPool)
                            : kRetryDelay;
  if (dynamic_cast<const OutageError*>(&error) != nullptr) {
    storage_away_until_ = monotonic_ns() + delay;  // which has been logged
  } else {
    log_line(fmt::format("did not seal the journal of {}: {}", journal.source().id, error.what()));
    journal.set_trouble(valid_utf8(cannot_use("the batches that it has", error.what())));
  }
  return delay;
}

void Sealer::seal(Journal& journal, const std::vector<Journal::File>& files, Engines& engines) {
  auto source = store_.sealing().source_to_seal(journal);
  if (!source) return;
  const Snapshot clock = store_.settle_clock(*source);
  if (clock.sessions.empty()) throw removal_error();
  std::deque<DraftSegment> drafts;
  for (const Journal::File& file : files) {
    drafts.emplace_back(store_, clock, *source, file);
    source->sealed_sequence = file.last_sequence;
  }

  // On this thread, since an engine ends with the thread that started it.
  auto& processes = engines.processes;
  while (processes.size() < drafts.size()) processes.push_back(std::make_unique<EngineProcess>());
  in_parallel(drafts.size(), drafts.size(), [&](size_t i) {
    if (!drafts[i].write(*processes[i], [this] { return out_of_time(); })) processes[i].reset();
  });
  std::erase(processes, nullptr);
  if (files.front().records >= kRecordsOfLargeFile) {
    engines.have_grown = true;
    const bool is_last = journal.end() && journal.files().size() == files.size();
    engines.kept_until = is_last ? 0 : monotonic_ns() + kEngineLifeAfterLargeFile;
  } else if (is_awaited_ && !engines.have_grown) {
    engines.kept_until = monotonic_ns() + kEngineLifeInPool;
  }

  for (DraftSegment& draft : drafts) {
    if (!draft.publish(journal)) return;
    ++sealed_;
    if (on_sealed_) on_sealed_(source->session);
  }
}

}  // namespace kernwire::server
