#include "server/query/source_frames.h"

#include <algorithm>

#include "common/os/ids.h"
#include "common/text/text.h"
#include "server/query/engine.h"

namespace kernwire::server {
namespace {

uint64_t last_sequence(const internal::SourceData& source) {
  uint64_t last = source.sealed_sequence();
  for (const internal::JournalFile& file : source.journal())
    last = std::max(last, file.last_sequence());
  return last;
}

// Only what any reader of the session can see. The rest of the launch, with its variables, is
// its owner's alone.
v1::SourceHeader public_header(const SessionRecord& session, const v1::SourceHeader& original) {
  v1::SourceHeader header = original;
  header.set_started_at_ns(session.origin_ns);
  for (const std::string& setting : original.run().env())
    header.mutable_environment()->erase(setting.substr(0, setting.find('=')));
  v1::RunSpec& run = *header.mutable_run();
  run.Clear();
  *run.mutable_argv() = original.run().argv();
  run.set_name(session.name);
  run.set_is_private(session.is_private);
  run.mutable_tags()->insert(session.tags.begin(), session.tags.end());
  return header;
}

// A name refers to the newest session that has it, so a partial export must not take the whole
// session's name.
std::string name_of_part(const std::string& whole) {
  constexpr size_t kLongestStem = 1000;  // leaves room within the limit of a name
  return whole.empty() ? "" : valid_utf8(whole.substr(0, kLongestStem)) + "-part";
}

}  // namespace

void add_source_frames(internal::ExportJob& job, const Snapshot& snapshot) {
  const SessionRecord& session = snapshot.sessions.front();
  const std::string packing = new_source_id();
  // A part of a session gets a new identity. Otherwise, a collector that has the part would ignore
  // the whole, and the reverse.
  const v1::ExportRequest& request = job.request();
  const bool is_part = request.has_from_ns() || request.has_until_ns() ||
                       !request.ranks().empty() || !request.launch().empty();
  const std::string session_id = is_part ? new_session_id() : session.id;
  for (size_t i = 0; i < session.sources.size(); ++i) {
    const SourceRecord& source = session.sources[i];
    if (!source.header) continue;
    internal::SourceFrame& frame = (*job.mutable_frames())[source.key];
    v1::SourceHeader& header = *frame.mutable_header();
    header = public_header(session, *source.header);
    header.set_session(session_id);
    if (is_part) {
      header.set_source(new_source_id());
      header.mutable_run()->set_name(name_of_part(session.name));
    }
    if (!header.has_repacking()) {
      header.mutable_repacking()->set_original_sequence(
          last_sequence(job.snapshot().sources(static_cast<int>(i))));
    }
    header.mutable_repacking()->set_id(packing);
    if (const auto error = snapshot.alignments.at(session.id).error(source))
      header.set_clock_error_ns(*error);
    if (source.end) *frame.mutable_end() = *source.end;
  }
  for (internal::TableFile& file : std::exchange(*job.mutable_snapshot()->mutable_files(), {})) {
    if (file.table() == kOutputTable) {
      job.mutable_frames()->at(file.source()).add_output_files(file.path());
    } else {
      *job.mutable_snapshot()->add_files() = std::move(file);
    }
  }
}

}  // namespace kernwire::server
