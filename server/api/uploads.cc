#include <fmt/format.h>

#include <thread>

#include "common/launch/run_spec.h"
#include "common/launch/withheld_env.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/records/unknown_fields.h"
#include "common/text/text.h"
#include "server/api/collector.h"
#include "server/api/launch_env.h"

namespace kernwire::server {
namespace {

constexpr size_t kMaxCommandBytes = 8192;
constexpr size_t kMaxHeaderBytes = 5 << 20;

void check_header(const v1::UploadRequest& request) {
  const v1::SourceHeader& header = request.header();
  const auto require = [](bool condition, const char* fault) {
    if (!condition)
      throw Error(ErrorCode::kInvalid, std::string("the upload was refused: ") + fault);
  };
  require(request.has_header(), "its first message has no header.");
  require(header.ByteSizeLong() <= kMaxHeaderBytes, "its header is larger than 5 MiB.");
  require(is_source_id(header.source()), "a source id is 32 hexadecimal digits, in lower case.");
  require(is_session_id(header.session()), "a session id is 8 digits or lower-case letters.");
  require(header.started_at_ns() >= 0 && header.started_at_ns() < int64_t{1} << 62,
          "its start time is out of range.");
  check_label("the host's name", header.host());
  check_label("the session's name", header.run().name());
  check_label("the job's key", header.run().job().key());
  check_tags(header.run().tags());
  require(request.sent_at_ns() >= 0 && request.sent_at_ns() < int64_t{1} << 62,
          "its time is out of range.");
}

void authorise_source(Catalogue& catalogue, const Caller& caller, const SessionRecord* session,
                      const SourceRecord* source) {
  if (source != nullptr && source->creator == caller.identity()) return;
  if (caller.role == "agent") {
    // A host's new token delivers what its old one, or a shared one, left in the spool.
    if (source != nullptr && !source->launch.empty() &&
        catalogue.access().token_of_agent(source->host) == caller.token_id) {
      return;
    }
    throw Error(ErrorCode::kDenied,
                "an agent's token may add records only to runs that were launched on that agent.");
  }
  if (session != nullptr) require_owner(caller, *session, "add to it");
}

// An export's batches are numbered differently from the source's own batches, and from another
// export's. So if we hold the source in another packing, this upload can't be merged. Returns true
// if it has nothing to add anyway, and otherwise throws.
bool repeats_other_packing(const Store::Intake& intake, const v1::SourceHeader& header) {
  const v1::SourceHeader& known = *intake.source.header;
  if (known.repacking().id() == header.repacking().id()) return false;
  if (intake.source.end || (!known.has_repacking() &&
                            intake.journal->received() >= header.repacking().original_sequence())) {
    return true;
  }
  throw Error(ErrorCode::kExists,
              fmt::format("a part of session {0} is here from another file or upload, and the two "
                          "cannot be joined. To replace it, first run: kernwire rm {0}",
                          intake.source.session));
}

// An error goes to the sender, and also to whoever is waiting for the source's records.
void check_fields(const v1::UploadRequest& request, LiveSources& live, const std::string& source) {
  try {
    refuse_unknown_fields(request, "the upload");
  } catch (const UnknownFieldError& error) {
    live.set_trouble(source, error.from_collector());
    throw;
  }
}

std::string trouble_of(const Store& store, const Journal& journal) {
  const std::string of_all = store.trouble();
  return of_all.empty() ? journal.trouble() : of_all;
}

}  // namespace

SessionRecord new_session(const std::string& id, const Caller& owner, const v1::RunSpec& run,
                          int64_t origin_ns) {
  SessionRecord session{.id = id,
                        .name = run.name(),
                        .owner = owner.user,
                        .command = valid_utf8(shell_join(run.argv()).substr(0, kMaxCommandBytes)),
                        .origin_ns = origin_ns,
                        .tags = {run.tags().begin(), run.tags().end()},
                        .job = run.job().key(),
                        .is_private = run.is_private()};
  *session.launch.mutable_run() = run;
  return session;
}

Store::Intake Collector::admit_upload(const Call& call, v1::UploadRequest& request) {
  check_header(request);
  withhold_env(*request.mutable_header()->mutable_run());
  request.mutable_header()->set_from_recording(request.from_recording());
  const v1::SourceHeader& header = request.header();
  int64_t origin = header.started_at_ns();
  // A job's times are on our clock. Any instant near its start will do.
  if (header.run().has_job() && request.sent_at_ns() != 0) {
    const int64_t now = realtime_ns() + store_.clock_lead().correction;
    origin = std::clamp<int64_t>(now - (request.sent_at_ns() - origin), 0, now);
  }
  SessionRecord session = new_session(header.session(), call.caller, header.run(), origin);
  prepare_to_store(session.launch, header.source());
  // A file can say anything, so `rerun` must not take its word for a command.
  if (request.from_recording()) session.launch.Clear();
  if (!store_.catalogue().find_source(header.source())) retention_.require_room(call.caller.user);
  return store_.open_source(
      session,
      {.id = header.source(),
       .host = header.host(),
       .creator = call.stage.empty() ? call.caller.identity() : call.stage,
       .header = header},
      request.from_recording(), [&](const SessionRecord* existing, const SourceRecord* source) {
        authorise_source(store_.catalogue(), call.caller, existing, source);
        if (source != nullptr && source->is_staged() && source->creator != call.stage)
          throw SourceIsStaged();
        check_fields(request, live_, header.source());
        // After an outage, the agents that came in time may have given up.
        if (source != nullptr && !source->header &&
            store_.database().now_ns() - source->active_at_ns > LaunchGates::kLatestArrival) {
          throw Error(ErrorCode::kNotFound, "the launch was called off, since it took too long.");
        }
        if (source != nullptr && !source->launch.empty() && source->header &&
            !header.from_recording() && source->header->started_at_ns() != header.started_at_ns()) {
          throw Error(ErrorCode::kInvalid,
                      "this launch has been taken up already, and is never run twice.");
        }
      });
}

void Collector::upload(const Call& call, const std::function<bool(v1::UploadRequest&)>& read,
                       const Emit<v1::UploadReply>& emit) {
  v1::UploadRequest request;
  if (!read(request)) return;
  if (!request.staged()) return upload_source(call, std::move(request), read, emit);
  if (request.has_header() || !request.batches().empty())
    throw Error(ErrorCode::kInvalid, "an import's first request must have nothing but `staged`.");
  refuse_unknown_fields(request, "the upload");
  import(call, read, emit);
}

void Collector::upload_source(const Call& call, v1::UploadRequest request,
                              const std::function<bool(v1::UploadRequest&)>& read,
                              const Emit<v1::UploadReply>& emit) {
  v1::UploadReply reply;
  int64_t came_at = realtime_ns();
  Store::Intake intake = admit_upload(call, request);
  const SourceRecord& source = intake.source;
  // A sender of a file skips what we say that we have, so that must be safe first.
  if (request.from_recording()) wait_until_safe(call, intake);
  const bool is_repeat = repeats_other_packing(intake, request.header());
  std::optional<LiveSources::Line> line;
  if (!request.from_recording()) line.emplace(live_, source.id);
  const bool has_peers = !source.launch.empty() && source.header->run().job().tasks() > 1;
  if (!source.launch.empty() && !gates_.pass(source.launch, call.abandoned))
    throw Error(ErrorCode::kNotFound,
                "the launch was called off, since not every agent took it up.");
  // Instructions that were queued before we restarted have been lost.
  if (has_peers && intake.journal->received() > 0) cancel_if_a_peer_failed(source);
  reply.set_session(source.session);

  for (;;) {
    call.reauthorise();
    // First, so that a run can be cancelled even while its records are refused.
    if (line) {
      for (const v1::RunControl& control : line->exchange_controls())
        *reply.add_controls() = control;
    }
    if (request.has_clock()) intake.journal->note_clock(request.clock());
    const bool had_ended = source.end.has_value();
    reply.set_received(is_repeat ? UINT64_MAX : take_batches(intake, request));
    if (!line) wait_until_safe(call, intake);
    if (!line && !request.batches().empty() && reply.received() < request.batches(0).sequence())
      throw Error(ErrorCode::kExhausted, "the collector is behind with this run. Try again.");
    const uint64_t sealed = intake.journal->sealed();
    if (!store_.keeps_journals() && sealed >= reply.received())
      intake.source.end = intake.journal->end();
    reply.set_safe_to_delete(store_.keeps_journals() || is_repeat ? reply.received() : sealed);
    if (!intake.journal->end()) reply.set_sealed(sealed);
    if (reply.safe_to_delete() < reply.received())
      reply.set_trouble(trouble_of(store_, *intake.journal));
    if (!store_.keeps_journals()) live_.set_trouble(source.id, reply.trouble());
    if (source.end && line) line->end();
    if (source.end && !had_ended && has_peers && source.end->not_started())
      cancel_if_a_peer_failed(source);
    // Moving the two times towards each other adds our own clock's error to the error that the
    // agent computes.
    const ClockKnot lead = store_.clock_lead();
    reply.set_collector_received_ns(came_at + lead.correction + lead.error);
    reply.set_collector_time_ns(realtime_ns() + lead.correction - lead.error);
    emit(reply);
    reply.Clear();
    request = {};  // otherwise an idle stream keeps its largest request's memory
    if (!read(request)) return;
    came_at = realtime_ns();
    check_fields(request, live_, source.id);
  }
}

// Whoever sends a file takes our answer to mean that it is stored.
void Collector::wait_until_safe(const Call& call, Store::Intake& intake) {
  constexpr int64_t kPatienceWithOutage = 20 * kSecond;
  if (store_.keeps_journals()) return;
  Journal& journal = *intake.journal;
  const uint64_t received = journal.received();
  journal.hurry();
  for (int64_t well_at = monotonic_ns(); journal.sealed() < received;
       std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    journal.require_open();
    if (call.abandoned()) throw Error(ErrorCode::kCancelled, "the caller has gone.");
    const std::string trouble = trouble_of(store_, journal);
    if (trouble.empty()) well_at = monotonic_ns();
    if (monotonic_ns() - well_at > kPatienceWithOutage)
      throw Error(ErrorCode::kUnavailable, trouble);
  }
}

uint64_t Collector::take_batches(Store::Intake& intake, const v1::UploadRequest& request) {
  const uint64_t before = intake.journal->received();
  int64_t batches = 0;
  int64_t bytes = 0;
  for (const v1::EncodedBatch& batch : request.batches()) {
    if (batch.sequence() <= before) continue;
    ++batches;
    bytes += std::ssize(batch.zstd());
  }
  if (batches == 0) return store_.append(intake, request.batches());
  try {
    retention_.require_room(intake.owner);
    const uint64_t received = store_.append(intake, request.batches());
    retention_.count_stored(intake.owner, bytes);
    counters_.count_upload(batches, bytes);
    live_.set_trouble(intake.source.id, "");
    return received;
  } catch (const UnknownFieldError& error) {
    live_.set_trouble(intake.source.id, error.from_collector());
    throw;
  } catch (const Error& error) {
    live_.set_trouble(intake.source.id, valid_utf8(error.what()));
    throw;
  }
}

}  // namespace kernwire::server
