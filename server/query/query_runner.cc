#include "server/query/query_runner.h"

#include <thread>

#include "common/error.h"
#include "server/fleet/session_state.h"
#include "server/query/engine.h"

namespace kernwire::server {

void QueryRunner::run(const std::vector<std::string>& session_ids,
                      const std::vector<internal::Statement>& statements,
                      const std::function<bool()>& abandoned,
                      const std::function<void(const v1::TablePart&)>& on_part) {
  const int64_t deadline = monotonic_ns() + limits_.timeout_ns;
  while (++running_ > kConcurrentQueries) {
    --running_;
    if (abandoned() || monotonic_ns() > deadline) {
      throw Error(ErrorCode::kExhausted, "the collector is busy with other queries. Try again.");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const std::shared_ptr<void> turn(nullptr, [this](void*) { --running_; });

  Snapshot snapshot = store_.snapshot(session_ids);
  internal::EngineJob job;
  internal::QueryJob& query = *job.mutable_query();
  query.set_memory_bytes(limits_.memory_bytes);
  query.mutable_statements()->Add(statements.begin(), statements.end());
  for (const SessionRecord& session : snapshot.sessions) {
    *query.add_sessions() = describe_session(session, live_);
    for (const SourceRecord& source : session.sources) {
      *query.add_sources() = source_data(session, source, snapshot.journals[source.key]);
    }
  }
  for (const SegmentFile& file : snapshot.segment_files) {
    if (file.table == kOutputTable) continue;
    internal::TableFile& entry = *query.add_files();
    entry.set_table(file.table);
    entry.set_path(store_.segments().open(file.key));
  }
  run_engine(job, limits_.timeout_ns, abandoned, on_part);
}

}  // namespace kernwire::server
