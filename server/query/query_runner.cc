#include "server/query/query_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>

#include "common/os/error.h"
#include "common/os/host.h"
#include "common/schema/notes.h"
#include "common/values/units.h"
#include "server/analysis/derived_tables.h"
#include "server/base/parallel.h"
#include "server/base/setting_names.h"
#include "server/fleet/session_state.h"
#include "server/query/engine.h"
#include "server/query/snapshot_facts.h"
#include "server/query/source_frames.h"
#include "server/query/summary_shelf.h"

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

// Such a session has summaries to keep, and no more records to come.
bool is_large_and_over(const Snapshot& snapshot) {
  constexpr int64_t kLargeSessionBytes = 16 << 20;
  int64_t bytes = 0;
  for (const SegmentFile& file : snapshot.segment_files) bytes += file.bytes.value_or(0);
  const auto is_over = [](const SessionRecord& session) {
    return std::ranges::all_of(session.sources,
                               [](const SourceRecord& source) { return source.end.has_value(); });
  };
  return bytes >= kLargeSessionBytes && std::ranges::all_of(snapshot.sessions, is_over);
}

}  // namespace

Snapshot QueryRunner::snapshot_of(const std::vector<std::string>& session_ids,
                                  const std::function<bool()>& abandoned) {
  // A query holds the journals' records in memory, and needs most of its limit for other things.
  constexpr int64_t kBytesForEachRecord = 1024;
  constexpr int64_t kAlwaysLoaded = 2'000'000;
  // Sealing then has every core and much memory, and no summary of unsealed records can be kept.
  constexpr int64_t kLoadedAtTheEnd = 1'200'000;
  constexpr int64_t kPatienceAtTheEnd = 3 * kSecond;
  constexpr int64_t kSealingPatience = 15 * kSecond;
  const int64_t most = std::max<int64_t>(memory_bytes_ / kBytesForEachRecord, kAlwaysLoaded);
  const int64_t deadline = monotonic_ns() + timeout_ns_;
  size_t files = 0;
  for (int64_t progressed_at = monotonic_ns();;
       std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    Snapshot snapshot = store_.snapshot(session_ids);
    if (std::exchange(files, snapshot.segment_files.size()) != snapshot.segment_files.size())
      progressed_at = monotonic_ns();
    const int64_t unsealed = unsealed_records(snapshot);
    const bool is_late = monotonic_ns() >= deadline;
    const int64_t patience = unsealed <= most ? kPatienceAtTheEnd : kSealingPatience;
    if (unsealed <= (!is_late && is_large_and_over(snapshot) ? kLoadedAtTheEnd : most) ||
        monotonic_ns() > progressed_at + patience || abandoned())
      return snapshot;
    // Many sources' files may be too much together, though none is full.
    for (const SessionRecord& session : snapshot.sessions) store_.hurry_sealing(session);
    if (!is_late) continue;
    throw Error(ErrorCode::kExhausted,
                "records have come faster than the collector seals them. It has them all, and " +
                    format_count(unsealed) + " are still to seal. Try again later, or raise " +
                    setting_name("query-memory") + ".");
  }
}

std::shared_ptr<void> QueryRunner::take_turn(UserSlots& turns, const std::string& user,
                                             const std::string& what,
                                             const std::function<bool()>& abandoned) const {
  const int64_t deadline = monotonic_ns() + timeout_ns_;
  for (;;) {
    if (auto turn = turns.take(user)) return turn;
    if (abandoned() || monotonic_ns() > deadline) {
      throw Error(ErrorCode::kExhausted,
                  "the collector is busy with other " + what + ". Try again.");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

internal::QueryJob QueryRunner::describe(const Snapshot& snapshot, bool with_output,
                                         const std::function<bool()>& abandoned,
                                         std::vector<LocalFile>& opened) {
  internal::QueryJob query = describe_snapshot(snapshot, live_);
  query.set_memory_bytes(memory_bytes_);
  std::map<int64_t, internal::SourceData*> sources;
  for (internal::SourceData& source : *query.mutable_sources()) sources[source.key()] = &source;

  std::vector<const SegmentFile*> files;
  int64_t bytes = 0;
  for (const SegmentFile& file : snapshot.segment_files) {
    if (file.table == kOutputTable && !with_output) continue;
    files.push_back(&file);
    bytes += file.bytes.value_or(0);
  }
  if (bytes > store_.segments().room()) {
    throw Error(ErrorCode::kExhausted,
                "these sessions hold " + format_size(bytes) + ", and the collector's cache takes " +
                    format_size(store_.segments().room()) +
                    ". Choose fewer, query with --engine trino, or raise its --cache-size.");
  }
  std::vector<std::optional<LocalFile>> copies(files.size());
  in_parallel(files.size(), store_.segments().transfers_at_once(), [&](size_t i) {
    if (abandoned()) throw Error(ErrorCode::kCancelled, "it was abandoned.");
    copies[i] = store_.open_intact(*files[i]);
  });
  for (size_t i = 0; i < files.size(); ++i) {
    if (!copies[i]) {
      *sources.at(files[i]->source)->add_notes() = notes::kStoreDamaged.make(
          store_.segments().describe_damage(files[i]->key) +
          ", and is left out, so totals may be too low. Restore that file from a "
          "backup.");
      continue;
    }
    internal::TableFile& entry = *query.add_files();
    entry.set_table(files[i]->table);
    entry.set_source(files[i]->source);
    entry.set_segment(files[i]->segment);
    entry.set_stamp(std::hash<std::string>()(fmt::format(
        "{} {} {}", files[i]->key, files[i]->bytes.value_or(0), files[i]->checksum.value_or(0))));
    entry.set_path(copies[i]->path);
    opened.push_back(std::move(*copies[i]));
  }
  return query;
}

void QueryRunner::run(const std::vector<std::string>& session_ids,
                      const std::vector<internal::Statement>& statements,
                      const std::function<bool()>& abandoned,
                      const std::function<void(const v1::TablePart&)>& on_part,
                      const std::string& user, bool with_progress) {
  const Snapshot snapshot = snapshot_of(session_ids, abandoned);
  const auto turn = take_turn(queries_, user, "queries", abandoned);
  constexpr uint64_t kManySlices = 16;
  uint64_t kept = 0;
  // The preparer gives way. While records arrive it must keep up, and then does so only for a query
  // that makes the same summaries.
  std::shared_ptr<void> is_catching_up =
      is_large_and_over(snapshot) ? catch_up(session_ids) : nullptr;
  run_plan(
      snapshot, with_derived_tables(statements), abandoned,
      [&](const internal::EngineReply& reply) {
        if (reply.has_part()) on_part(reply.part());
        if (reply.has_kept() && keep_summary(store_, snapshot, reply.kept())) ++kept;
        const internal::Progress& pass = reply.progress();
        if (pass.total() < kManySlices) return;
        v1::TablePart progress;
        progress.set_progress(static_cast<double>(pass.done()) / static_cast<double>(pass.total()));
        if (with_progress) on_part(progress);
        if (!is_catching_up && kept >= kManySlices) is_catching_up = catch_up(session_ids);
      });
}

std::shared_ptr<void> QueryRunner::catch_up(const std::vector<std::string>& session_ids) {
  const std::lock_guard lock(mutex_);
  catching_up_.insert(session_ids.begin(), session_ids.end());
  return {this, [this, session_ids](void*) {
            const std::lock_guard leaving(mutex_);
            for (const std::string& id : session_ids) catching_up_.extract(id);
          }};
}

void QueryRunner::run_on(const Snapshot& snapshot,
                         const std::vector<internal::Statement>& statements,
                         const std::function<bool()>& abandoned,
                         const std::function<void(const v1::TablePart&)>& on_part,
                         const std::string& user) {
  const auto turn = take_turn(queries_, user, "queries", abandoned);
  run_plan(snapshot, with_derived_tables(statements), abandoned,
           [&](const internal::EngineReply& reply) {
             if (reply.has_part()) on_part(reply.part());
           });
}

bool QueryRunner::prepare(const Snapshot& snapshot, const std::vector<internal::Statement>& plan,
                          const std::function<bool()>& abandoned) {
  bool has_kept = false;
  run_plan(
      snapshot, plan,
      [&] {
        const std::lock_guard lock(mutex_);
        return catching_up_.contains(snapshot.sessions.at(0).id) || abandoned();
      },
      [&](const internal::EngineReply& reply) {
        if (reply.has_kept() && keep_summary(store_, snapshot, reply.kept())) has_kept = true;
      });
  return has_kept;
}

void QueryRunner::run_plan(const Snapshot& snapshot, const std::vector<internal::Statement>& plan,
                           const std::function<bool()>& abandoned,
                           const std::function<void(const internal::EngineReply&)>& on_reply) {
  internal::EngineJob job;
  std::vector<LocalFile> opened;
  internal::QueryJob& query = *job.mutable_query() = describe(snapshot, false, abandoned, opened);
  query.mutable_statements()->Add(plan.begin(), plan.end());
  internal::DerivationSettings& settings = *query.mutable_derivation();
  settings.set_folder(store_.summary_folder(""));
  // A summary's footprint covers everything that it gets from SQL. So the version only has to cover
  // the engine's code.
  settings.set_version(std::hash<std::string>()(stamp_of_file(EngineProcess::program())));
  settings.set_slice_records(sizes_.slice_records);
  settings.set_most_exact_records(sizes_.most_exact_records);
  run_engine(EngineProcess(), job, timeout_ns_, abandoned, on_reply);
}

void QueryRunner::run_remotely(RemoteEngine& engine, const std::vector<std::string>& session_ids,
                               const std::string& sql, const std::function<bool()>& abandoned,
                               const std::function<void(const v1::TablePart&)>& on_part,
                               const std::string& user) {
  const auto turn = take_turn(remote_queries_, user, "queries", abandoned);
  engine.run(session_ids, sql, timeout_ns_, abandoned, on_part);
}

void QueryRunner::export_session(const std::string& session_id, const v1::ExportRequest& request,
                                 const std::function<bool()>& abandoned,
                                 const std::function<void(const v1::ExportPart&)>& on_part,
                                 const std::string& user) {
  const auto turn = take_turn(exports_, user, "exports", abandoned);
  const Snapshot snapshot = snapshot_of({session_id}, abandoned);
  if (snapshot.sessions.empty()) {
    throw Error(ErrorCode::kNotFound, "session " + session_id + " has been removed.");
  }
  internal::EngineJob job;
  internal::ExportJob& exported = *job.mutable_export_job();
  const bool is_recording = request.form() == v1::ExportRequest::RECORDING;
  std::vector<LocalFile> opened;
  *exported.mutable_snapshot() = describe(snapshot, is_recording, abandoned, opened);
  *exported.mutable_request() = request;
  if (is_recording) add_source_frames(exported, snapshot);
  if (!request.launch().empty()) {
    leave_out_other_launches(*exported.mutable_snapshot(), snapshot.sessions.front(),
                             request.launch());
  }
  run_engine(EngineProcess(), job, timeout_ns_, abandoned,
             [&](const internal::EngineReply& reply) { on_part(reply.exported()); });
}

}  // namespace kernwire::server
