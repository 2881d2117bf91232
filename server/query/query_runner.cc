#include "server/query/query_runner.h"

#include <algorithm>
#include <set>
#include <thread>

#include "common/error.h"
#include "common/notes.h"
#include "common/units.h"
#include "server/fleet/session_state.h"
#include "server/query/engine.h"
#include "server/query/session_notes.h"
#include "server/query/source_frames.h"
#include "server/reports/derived_tables.h"

namespace kernwire::server {
namespace {

// After the job is made, since a process's number follows from its source's place among them all.
void leave_out_other_launches(internal::QueryJob& job, const SessionRecord& session,
                              const std::string& launch) {
  std::set<int64_t> kept;
  for (const SourceRecord& source : session.sources) {
    if (is_of_launch(source, launch)) kept.insert(source.key);
  }
  if (kept.empty())
    throw Error(ErrorCode::kNotFound, "session " + session.id + " has no launch of that id.");
  const auto keep = [&kept](auto& list, auto key_of) {
    const auto is_other = [&](const auto& each) { return !kept.contains((each.*key_of)()); };
    list.erase(std::remove_if(list.begin(), list.end(), is_other), list.end());
  };
  keep(*job.mutable_sources(), &internal::SourceData::key);
  keep(*job.mutable_files(), &internal::TableFile::source);
}

int64_t unsealed_records(const Snapshot& snapshot) {
  int64_t records = 0;
  for (const auto& [source, files] : snapshot.journals) {
    for (const Journal::File& file : files) records += file.records;
  }
  return records;
}

}  // namespace

Snapshot QueryRunner::snapshot_of(const std::vector<std::string>& session_ids,
                                  const std::function<bool()>& abandoned) {
  // A query holds the journals' records in memory, and needs most of its limit for other things.
  constexpr int64_t kBytesForEachRecord = 1024;
  constexpr int64_t kAlwaysLoaded = 2'000'000;
  constexpr int64_t kSealingPatience = 15 * kSecond;
  const int64_t most = std::max<int64_t>(
      static_cast<int64_t>(limits_.memory_bytes) / kBytesForEachRecord, kAlwaysLoaded);
  const int64_t deadline = monotonic_ns() + limits_.timeout_ns;
  size_t files = 0;
  for (int64_t stalled_at = monotonic_ns() + kSealingPatience;;
       std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    Snapshot snapshot = store_.snapshot(session_ids);
    if (std::exchange(files, snapshot.segment_files.size()) != snapshot.segment_files.size())
      stalled_at = monotonic_ns() + kSealingPatience;
    const int64_t unsealed = unsealed_records(snapshot);
    if (unsealed <= most || monotonic_ns() > stalled_at || abandoned()) return snapshot;
    // Many sources' files may be too much together, though none is full.
    for (const SessionRecord& session : snapshot.sessions) store_.hurry_sealing(session);
    if (monotonic_ns() < deadline) continue;
    throw Error(ErrorCode::kExhausted,
                "records have come faster than the collector seals them. It has them all, and " +
                    format_count(unsealed) +
                    " are still to seal. Try again later, or raise its --query-memory.");
  }
}

std::shared_ptr<void> QueryRunner::take_turn(Shares& turns, const std::string& user,
                                             const std::string& what,
                                             const std::function<bool()>& abandoned) const {
  const int64_t deadline = monotonic_ns() + limits_.timeout_ns;
  for (;;) {
    if (auto turn = turns.take(user)) return turn;
    if (abandoned() || monotonic_ns() > deadline) {
      throw Error(ErrorCode::kExhausted,
                  "the collector is busy with other " + what + ". Try again.");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

internal::QueryJob QueryRunner::describe(Snapshot& snapshot) {
  internal::QueryJob query;
  query.set_memory_bytes(limits_.memory_bytes);
  std::map<int64_t, int> places;
  for (const SessionRecord& session : snapshot.sessions) {
    *query.add_sessions() = describe_session(session, live_);
    for (const SourceRecord& source : session.sources) {
      places[source.key] = query.sources_size();
      *query.add_sources() = source_data(snapshot, session, source, snapshot.journals[source.key]);
    }
    for (v1::Note& note : session_notes(session, snapshot.alignments.at(session.id)))
      *query.mutable_sources()->rbegin()->add_notes() = std::move(note);
  }
  for (const SegmentFile& file : snapshot.segment_files) {
    if (file.table == kOutputTable) continue;
    const fs::path path = store_.segments().open(file.key);
    if (!checker_.is_intact(file, path)) {
      *query.mutable_sources(places.at(file.source))->add_notes() = error_note(
          "store_damaged", "The collector's file segments/" + file.key +
                               " is missing or has changed on its disk, and is left out, so totals "
                               "may be too low. Restore that file from a backup.");
      continue;
    }
    internal::TableFile& entry = *query.add_files();
    entry.set_table(file.table);
    entry.set_source(file.source);
    entry.set_path(path);
  }
  return query;
}

void QueryRunner::run(const std::vector<std::string>& session_ids,
                      const std::vector<internal::Statement>& statements,
                      const std::function<bool()>& abandoned,
                      const std::function<void(const v1::TablePart&)>& on_part,
                      const std::string& user) {
  run_on(snapshot_of(session_ids, abandoned), statements, abandoned, on_part, user);
}

void QueryRunner::run_on(Snapshot snapshot, const std::vector<internal::Statement>& statements,
                         const std::function<bool()>& abandoned,
                         const std::function<void(const v1::TablePart&)>& on_part,
                         const std::string& user) {
  const auto turn = take_turn(queries_, user, "queries", abandoned);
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
                                 const std::function<void(const v1::ExportPart&)>& on_part,
                                 const std::string& user) {
  const auto turn = take_turn(exports_, user, "exports", abandoned);
  Snapshot snapshot = snapshot_of({session_id}, abandoned);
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
  if (!request.launch().empty()) {
    leave_out_other_launches(*exported.mutable_snapshot(), snapshot.sessions.front(),
                             request.launch());
  }
  run_engine(job, limits_.timeout_ns, abandoned,
             [&](const internal::EngineReply& reply) { on_part(reply.exported()); });
}

}  // namespace kernwire::server
