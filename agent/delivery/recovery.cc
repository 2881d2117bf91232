#include "agent/delivery/recovery.h"

#include <fmt/format.h>

#include "agent/delivery/outbox.h"
#include "agent/delivery/uploader.h"
#include "agent/diagnosis/notes.h"
#include "common/launch/foreground_agent.h"
#include "common/os/clock.h"
#include "common/os/error.h"
#include "common/os/resource_limits.h"
#include "common/rpc/upload_channel.h"
#include "common/text/text.h"

namespace kernwire::agent {
namespace {

constexpr const char* kLastWordsFile = "last-words";

// When the dead agent last wrote, since we can't know when its program ended.
int64_t last_activity(Spool& spool) {
  int64_t latest = spool.header().started_at_ns();
  for (const fs::path& path : list_directory(spool.directory())) {
    std::error_code error;
    const auto written = fs::last_write_time(path, error);
    if (error) continue;
    const auto since_1970 = std::chrono::file_clock::to_sys(written).time_since_epoch();
    latest = std::max<int64_t>(latest, std::chrono::nanoseconds(since_1970).count());
  }
  return latest;
}

// A spool is never synced, so after a power cut the collector may be ahead of it.
void catch_up_with_collector(Spool& spool, const internal::Endpoint& collector) {
  v1::UploadRequest request;
  *request.mutable_header() = spool.header();
  try {
    const v1::UploadReply reply = open_upload(collector)->exchange(request);
    // An end with the wrong sequence number can't be taken back. So if the collector has trouble,
    // leave the spool for a later recovery.
    if (!reply.trouble().empty()) throw Error(ErrorCode::kUnavailable, reply.trouble());
    const bool awaits_more = reply.has_sealed();
    if (awaits_more) spool.number_after(reply.received());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
  }
}

std::string cause_of_death(const Spool& spool) {
  if (const auto words = read_file(spool.directory() / kLastWordsFile))
    return "It said: " + valid_utf8(*words);
  const std::string advice = limit_to_raise(ENOMEM);
  return "If nobody killed the agent, " + (advice.empty() ? "" : advice + ", or ") +
         "look for the OOM killer in `dmesg`.";
}

void end_for_dead_agent(Spool& spool, const internal::Recovery* own, internal::Outcome& outcome) {
  v1::SourceEnd end;
  end.set_interrupted(true);
  end.set_time_ns(own != nullptr ? realtime_ns() : last_activity(spool));
  if (own != nullptr && own->has_exit_code()) end.set_exit_code(own->exit_code());
  const v1::Note note =
      make_note(0, notes::kAgentDied,
                "The agent died in mid-run. What it had recorded is kept; the program ran on "
                "unrecorded. " +
                    cause_of_death(spool));
  Outbox outbox(spool);
  outbox.add_note(note);
  outbox.ship_end(end);
  if (own != nullptr) *outcome.add_notes() = note;
}

}  // namespace

void leave_last_words(const internal::Plan& plan, const std::string& cause) {
  if (plan.spool_root().empty()) return;
  try {
    write_file_atomically(fs::path(plan.spool_root()) / plan.source() / kLastWordsFile, cause);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the agent's parent is told as well
  }
}

v1::Note keep_undelivered(Spool& spool, const std::string& failure) {
  const bool in_job = spool.header().run().has_job();
  const fs::path file =
      undelivered_recording(spool.header().session(), spool.header().source(), in_job);
  const std::string name = in_job ? file.parent_path() : file;
  std::string remedy;
  try {
    if (in_job) make_directories(name);
    spool.save_as(file);
    spool.remove_files();
    remedy = fmt::format("The rest is in {0}. To add it: kernwire import {0}", name);
  } catch (const Error& error) {
    remedy = fmt::format("It could not be saved here either ({}).", error.what());
    if (!spool.directory().empty()) {
      remedy += " To add what is on disk: kernwire import " +
                shell_quote(spool.directory().native()) + "/*.kernwire";
    }
  }
  return make_note(0, notes::kUploadIncomplete,
                   "Not all records reached the collector: " + failure + " " + remedy);
}

internal::Outcome recover_spools(const internal::Plan& plan) {
  internal::Outcome outcome;
  for (const fs::path& directory : list_directory(plan.spool_root())) {
    const bool own = directory.filename() == plan.source();
    if (!own && !plan.source().empty()) continue;
    try {
      const std::unique_ptr<Spool> spool = Spool::adopt(directory);
      if (!spool) continue;
      if (!spool->has_end() && !own) catch_up_with_collector(*spool, plan.collector());
      if (!spool->has_end()) end_for_dead_agent(*spool, own ? &plan.recovery() : nullptr, outcome);
      Uploader uploader(*spool, plan.collector(), {});
      outcome.set_uploaded(uploader.finish([] { return false; }));
      if (outcome.uploaded()) {
        spool->remove_files();
      } else if (own) {
        *outcome.add_notes() = keep_undelivered(*spool, uploader.failure());
      }
    } catch (const std::exception& error) {
      *outcome.add_notes() = make_note(0, notes::kUploadIncomplete, explain(error));
    }
  }
  return outcome;
}

}  // namespace kernwire::agent
