#include "server/query/preparer.h"

#include "server/analysis/derived_tables.h"
#include "server/analysis/reports.h"
#include "server/query/engine_process.h"
#include "server/query/summary_shelf.h"

namespace kernwire::server {
namespace {

// Few sessions under this size have enough records for their summaries to be kept.
constexpr int64_t kLargeSessionBytes = 4 << 20;
// With this many segments to catch up on, the default report's summaries go first.
constexpr int64_t kSegmentsBehind = 4;
// A limit, since in a pool with a small cache, summaries may be deleted as fast as they are made.
constexpr int kMostRounds = 4;
// The lowest priority, since a query makes whatever is missing and so never waits for this work.
constexpr int kNiceness = 19;

}  // namespace

void Preparer::prepare_soon(const std::string& session) {
  const std::lock_guard lock(mutex_);
  Due& due = due_[session];
  due = {due.new_segments + 1, 0};
}

int64_t Preparer::backlog() {
  const std::lock_guard lock(mutex_);
  return std::ssize(due_);
}

void Preparer::prepare_what_is_due() {
  std::unique_lock lock(mutex_);
  if (due_.empty()) return;
  // Sessions take turns.
  const auto next = due_.upper_bound(last_) != due_.end() ? due_.upper_bound(last_) : due_.begin();
  last_ = next->first;
  const int64_t new_segments = std::exchange(next->second.new_segments, 0);
  lock.unlock();
  const auto end_round = [&](bool has_more, int rounds) {
    lock.lock();
    next->second.rounds += rounds;
    const bool is_done = !has_more || next->second.rounds >= kMostRounds;
    if (is_done && next->second.new_segments == 0) due_.erase(next);
  };
  try {
    end_round(prepare(last_, new_segments), 1);
  } catch (const Error& error) {
    const bool gave_way = error.code() == ErrorCode::kCancelled;
    end_round(gave_way, 0);
    if (!gave_way)
      throw Error(error.code(),
                  "did not make the summaries of session " + last_ + ": " + error.what());
  }
}

bool Preparer::prepare(const std::string& session, int64_t new_segments) {
  Snapshot snapshot = store_.snapshot({session});
  remove_outdated_summaries(store_, snapshot);
  int64_t bytes = 0;
  for (const SegmentFile& file : snapshot.segment_files) bytes += file.bytes.value_or(0);
  if (bytes < kLargeSessionBytes) return false;
  // Summaries of journals can't be kept, so leave the journals out.
  snapshot.journals.clear();
  EngineProcess::give_way_to_others(kNiceness);
  v1::ReportRequest default_report;
  default_report.set_for_people(true);
  const bool is_behind = new_segments >= kSegmentsBehind;
  const auto plan = preparation_for(is_behind ? report_statements(default_report)
                                              : std::vector<internal::Statement>());
  // After a round that kept summaries, another round is needed to merge them.
  return queries_.prepare(snapshot, plan, [this] { return stopping_.load(); }) || is_behind;
}

}  // namespace kernwire::server
