#include "server/query/query_runner.h"

#include <thread>

#include "common/error.h"
#include "server/fleet/session_state.h"
#include "server/query/engine.h"
#include "server/query/source_frames.h"
#include "server/reports/derived_tables.h"

namespace kernwire::server {

std::shared_ptr<void> QueryRunner::take_turn(std::atomic<int>& running, int limit,
                                             const std::string& what,
                                             const std::function<bool()>& abandoned) const {
  const int64_t deadline = monotonic_ns() + limits_.timeout_ns;
  while (++running > limit) {
    --running;
    if (abandoned() || monotonic_ns() > deadline) {
      throw Error(ErrorCode::kExhausted,
                  "the collector is busy with other " + what + ". Try again.");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return {nullptr, [&running](void*) { --running; }};
}

internal::QueryJob QueryRunner::describe(Snapshot& snapshot) {
  internal::QueryJob query;
  query.set_memory_bytes(limits_.memory_bytes);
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
    entry.set_source(file.source);
    entry.set_path(store_.segments().open(file.key));
  }
  return query;
}

void QueryRunner::run(const std::vector<std::string>& session_ids,
                      const std::vector<internal::Statement>& statements,
                      const std::function<bool()>& abandoned,
                      const std::function<void(const v1::TablePart&)>& on_part) {
  const auto turn = take_turn(queries_, kConcurrentQueries, "queries", abandoned);
  Snapshot snapshot = store_.snapshot(session_ids);
  internal::EngineJob job;
  *job.mutable_query() = describe(snapshot);
  for (internal::Statement& statement : with_derived_tables(statements)) {
    *job.mutable_query()->add_statements() = std::move(statement);
  }
  run_engine(job, limits_.timeout_ns, abandoned,
             [&](const internal::EngineReply& reply) { on_part(reply.part()); });
}

void QueryRunner::export_session(const std::string& session_id, const v1::ExportRequest& request,
                                 const std::function<bool()>& abandoned,
                                 const std::function<void(const v1::ExportPart&)>& on_part) {
  const auto turn = take_turn(exports_, kConcurrentExports, "exports", abandoned);
  Snapshot snapshot = store_.snapshot({session_id});
  if (snapshot.sessions.empty()) {
    throw Error(ErrorCode::kNotFound, "session " + session_id + " has been removed.");
  }
  internal::EngineJob job;
  internal::ExportJob& exported = *job.mutable_export_job();
  *exported.mutable_snapshot() = describe(snapshot);
  *exported.mutable_request() = request;
  if (request.form() == v1::ExportRequest::RECORDING) {
    add_source_frames(exported, snapshot, store_.segments());
  }
  run_engine(job, limits_.timeout_ns, abandoned,
             [&](const internal::EngineReply& reply) { on_part(reply.exported()); });
}

}  // namespace kernwire::server
