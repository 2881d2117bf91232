#include <fmt/format.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/ids.h"
#include "common/run_spec.h"
#include "common/text.h"
#include "server/api/collector.h"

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
  check_tags(header.run().tags());
}

void authorise_source(const Caller& caller, const SessionRecord* session,
                      const SourceRecord* source) {
  if (source != nullptr && source->creator == caller.identity()) return;
  if (caller.role == "agent") {
    throw Error(ErrorCode::kDenied,
                "an agent's token may add records only to runs that were launched on that agent.");
  }
  if (session != nullptr) require_owner(caller, *session, "add to it");
}

// The batches of an export share no numbers with the source's own, or with another export's. So
// where those are here, it can add nothing, which is only right if it has nothing to add.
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

}  // namespace

SessionRecord new_session(const std::string& id, const Caller& owner, const v1::RunSpec& run,
                          int64_t origin_ns) {
  SessionRecord session{.id = id,
                        .name = run.name(),
                        .owner = owner.user,
                        .command = valid_utf8(shell_join(run.argv()).substr(0, kMaxCommandBytes)),
                        .origin_ns = origin_ns,
                        .tags = {run.tags().begin(), run.tags().end()}};
  *session.launch.mutable_run() = run;
  return session;
}

void Collector::upload(const Call& call, const std::function<bool(v1::UploadRequest&)>& read,
                       const Emit<v1::UploadReply>& emit) {
  v1::UploadRequest request;
  if (!read(request)) return;
  check_header(request);
  request.mutable_header()->set_from_recording(request.from_recording());
  const v1::SourceHeader& header = request.header();
  SessionRecord session =
      new_session(header.session(), call.caller, header.run(), header.started_at_ns());
  // A file can say anything, so `rerun` must not take its word for a command.
  if (request.from_recording()) session.launch.Clear();
  Store::Intake intake = store_.open_source(
      session,
      {.id = header.source(),
       .session = header.session(),
       .host = header.host(),
       .creator = call.caller.identity(),
       .header = header},
      request.from_recording(), [&](const SessionRecord* session, const SourceRecord* source) {
        authorise_source(call.caller, session, source);
      });
  const bool is_repeat = repeats_other_packing(intake, header);
  std::optional<LiveSources::Line> line;
  if (!request.from_recording()) line.emplace(live_, header.source());

  do {
    call.reauthorise();
    v1::UploadReply reply;
    reply.set_received(is_repeat ? UINT64_MAX : store_.append(intake, request.batches()));
    reply.set_safe_to_delete(reply.received());
    if (line) {
      for (const v1::RunControl& control : line->exchange_controls())
        *reply.add_controls() = control;
    }
    reply.set_collector_time_ns(realtime_ns());
    emit(reply);
  } while (read(request));
}

}  // namespace kernwire::server
