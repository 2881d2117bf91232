#include "server/query/engine.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/message_pipe.h"
#include "common/os/resource_limits.h"
#include "common/schema/notes.h"
#include "common/values/units.h"
#include "server/base/setting_names.h"

namespace kernwire::server {
namespace {

[[noreturn]] void fail_for_memory(const std::string& what) {
  const std::string advice = limit_to_raise(ENOMEM);
  throw Error(ErrorCode::kExhausted,
              what + " Narrow the query, or raise " + setting_name("query-memory") + "." +
                  (advice.empty() ? "" : " Or " + advice + " for the collector, and restart it."));
}

bool is_sliced(const internal::QueryJob& job, const std::string& table) {
  return std::ranges::any_of(job.statements(), [&table](const internal::Statement& statement) {
    return statement.name() == table && !statement.slice_times().empty();
  });
}

}  // namespace

internal::SourceData source_data(const Snapshot& snapshot, const SessionRecord& session,
                                 const SourceRecord& source,
                                 const std::vector<Journal::File>& journal) {
  internal::SourceData data;
  data.set_key(source.key);
  data.set_id(source.id);
  data.set_session(session.id);
  data.set_host(source.host);
  data.set_position(source.position);
  const Alignment& alignment = snapshot.alignments.at(session.id);
  if (const auto error = alignment.error(source)) data.set_clock_error_ns(*error);
  for (const ClockKnot& knot : alignment.track(source)) {
    internal::ClockKnot& sent = *data.add_clock();
    sent.set_time_ns(knot.time);
    sent.set_correction_ns(knot.correction);
    sent.set_error_ns(knot.error);
  }
  if (source.kept_from_ns) data.set_kept_from_ns(*source.kept_from_ns);
  data.set_origin_ns(session.origin_ns);
  data.set_sealed_sequence(source.sealed_sequence);
  for (const Journal::File& file : journal) {
    internal::JournalFile& entry = *data.add_journal();
    entry.set_path(file.path);
    entry.set_bytes(file.bytes);
    entry.set_last_sequence(file.last_sequence);
  }
  const uint64_t last = journal.empty() ? source.sealed_sequence : journal.back().last_sequence;
  if (last < source.end_sequence) {
    *data.add_notes() = notes::kStoreDamaged.make(
        fmt::format("The collector's disk has lost batches {} to {}, the last of the run on {}, "
                    "so totals may be too low. Check that disk.",
                    last + 1, source.end_sequence, source.host));
  }
  return data;
}

Error timeout_error(int64_t patience_ns) {
  return {ErrorCode::kTimeout, "the query was stopped at the limit of " +
                                   format_duration(patience_ns) + ". Narrow it, or raise " +
                                   setting_name("query-timeout") + "."};
}

void run_engine(const EngineProcess& engine, const internal::EngineJob& job, int64_t patience_ns,
                const std::function<bool()>& abandoned,
                const std::function<void(const internal::EngineReply&)>& on_reply) {
  send_message(engine.socket(), job);
  bool streams = job.has_export_job();
  for (int64_t waited = 0; waited < patience_ns;) {
    if (abandoned()) throw Error(ErrorCode::kCancelled, "it was abandoned.");
    const int64_t began = monotonic_ns();
    pollfd readable{engine.socket(), POLLIN, 0};
    const bool has_reply = poll(&readable, 1, 100) > 0;
    waited += monotonic_ns() - began;
    if (!has_reply) continue;
    internal::EngineReply reply;
    if (!receive_message(engine.socket(), reply)) {
      fail_for_memory(
          "the SQL engine stopped without an answer, perhaps because it ran out of memory.");
    }
    // DuckDB's own advice is to change settings that are locked here.
    if (reply.error().starts_with("Out of Memory Error") || reply.error() == "std::bad_alloc") {
      fail_for_memory("the query needs more memory than its limit.");
    }
    if (reply.has_error()) throw Error(ErrorCode::kInvalid, reply.error());
    if (reply.has_done()) return;
    on_reply(reply);
    if (!reply.part().name().empty()) streams = is_sliced(job.query(), reply.part().name());
    if (streams || reply.has_progress()) waited = 0;
  }
  throw timeout_error(patience_ns);
}

}  // namespace kernwire::server
