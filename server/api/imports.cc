#include <thread>

#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/records/unknown_fields.h"
#include "server/api/collector.h"

namespace kernwire::server {
namespace {

// Longer than it takes to notice that the other import's client or collector has died.
constexpr int64_t kPatienceWithOtherImport = 60 * kSecond;
constexpr auto kPauseForOtherImport = std::chrono::milliseconds(200);

}  // namespace

void Collector::import(const Call& call, const std::function<bool(v1::UploadRequest&)>& read,
                       const Emit<v1::UploadReply>& emit) {
  StagedImports::Stage stage(imports_);
  Call staging = call;
  staging.stage = stage.creator();
  std::set<std::string> sources;
  v1::UploadRequest next;  // a source's header, or the import's end
  emit({});
  bool is_open = read(next);
  while (is_open && next.staged()) {
    v1::UploadRequest opening = std::exchange(next, {});
    opening.set_from_recording(true);
    sources.insert(opening.header().source());
    const auto read_batches = [&](v1::UploadRequest& request) {
      is_open = read(request);
      if (is_open && request.staged() && !request.has_header()) return true;
      next = std::move(request);
      return false;
    };
    for (const int64_t until = monotonic_ns() + kPatienceWithOtherImport;;) {
      try {
        upload_source(staging, opening, read_batches, emit);
        break;
      } catch (const SourceIsStaged&) {
        if (call.abandoned() || monotonic_ns() > until) throw;
      }
      std::this_thread::sleep_for(kPauseForOtherImport);
      imports_.remove_abandoned();
    }
  }
  if (!is_open || call.abandoned()) throw Error(ErrorCode::kCancelled, "the caller has gone.");
  if (next.has_header() || !next.batches().empty())
    throw Error(ErrorCode::kInvalid, "every request of an import but the last must be `staged`.");
  refuse_unknown_fields(next, "the upload");
  call.reauthorise();
  for (const std::string& session : stage.finish(sources, call.caller.identity())) {
    preparer_.prepare_soon(session);
  }
  emit({});
}

}  // namespace kernwire::server
