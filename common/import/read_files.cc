#include "common/import/read_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/import/formats/formats.h"
#include "common/os/clock.h"
#include "common/os/ids.h"
#include "common/schema/notes.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

// Makes the sources one session, whose time begins with the earliest of them.
void join_as_session(std::vector<JoinedSource>& sources, const std::string& seed,
                     const std::string& name) {
  std::optional<int64_t> start;
  for (const JoinedSource& source : sources) {
    if (source.has_times())
      start = std::min(source.header().started_at_ns(), start.value_or(kLatestTime));
  }
  for (uint32_t i = 0; i < sources.size(); ++i) {
    v1::SourceHeader& header = sources[i].header();
    header.set_session(session_id_from(seed));
    header.set_source(fmt::format("{}{:08x}", hex(seed.substr(seed.size() - 12)), i));
    header.set_started_at_ns(start.value_or(realtime_ns()));
    header.mutable_run()->set_name(name);
  }
}

std::optional<v1::Note> duplicate_rank_note(const std::vector<JoinedSource>& sources) {
  std::map<int64_t, const JoinedSource*> by_rank;
  for (const JoinedSource& source : sources) {
    for (const v1::Process& process : source.processes()) {
      if (!process.has_rank()) continue;
      const JoinedSource* first = by_rank.try_emplace(process.rank(), &source).first->second;
      if (first == &source) continue;
      return notes::kDuplicateRank.make(fmt::format(
          "{} and {} are both of rank {}. If one is a copy or another run's, the "
          "totals are too high: name just the files that you want.",
          first->header().imported().name(), source.header().imported().name(), process.rank()));
    }
  }
  return std::nullopt;
}

// What is wrong with these files as one session.
std::vector<v1::Note> session_notes(const std::vector<JoinedSource>& sources,
                                    const std::vector<std::string>& stubs) {
  std::vector<v1::Note> notes;
  const auto warn = [&notes](const schema::NoteKind& kind, const std::string& message) {
    notes.push_back(kind.make(message));
  };
  if (!stubs.empty()) {
    warn(notes::kFilesSkipped,
         fmt::format("Left out {} with no data, such as {}. If a rank wrote it, that rank is "
                     "missing: copy it again, or let its writer finish.",
                     counted(std::ssize(stubs), "empty or cut file"), fact_text(stubs.front())));
  }
  if (auto twice = duplicate_rank_note(sources)) notes.push_back(std::move(*twice));
  constexpr int64_t kLongestRun = int64_t{365} * 24 * 3600 * kSecond;
  int64_t first = kLatestTime;
  int64_t last = 0;
  for (const JoinedSource& source : sources) {
    if (!source.has_times()) continue;
    first = std::min(first, source.header().started_at_ns());
    last = std::max(last, source.header().started_at_ns());
  }
  if (last - first > kLongestRun) {
    warn(notes::kClocksUnaligned,
         "The files' clocks are over a year apart, so times across files mean nothing. Totals are "
         "exact. Import them one at a time for a timeline.");
  }
  return notes;
}

}  // namespace

ReadFiles::ReadFiles(const FileList& list, ParentLink& parent, const Options& options) {
  std::vector<StagedSource> profiles;
  uint64_t total = 0;
  for (const ListedFile& file : list.files) total += file.bytes();
  uint64_t done = 0;
  for (const ListedFile& file : list.files) {
    const std::unique_ptr<Input> input = parent.open(
        file, [&](uint64_t bytes) { parent.show_progress(false, done + bytes, total); });
    if (is_recording(*input)) {
      recordings_.add(*input, [&parent, file] { return parent.open(file)->open_plain(); });
    } else {
      profiles.push_back(read_profile(*input, scratch_, list.default_rank(file)));
    }
    done += file.bytes();
  }
  recordings_.complete_headers(options.name);

  sources_ = JoinedSource::join(std::move(profiles));
  homeless_notes_ = session_notes(sources_, list.stubs);
  if (sources_.empty()) return;
  sources_.front().add_notes(std::exchange(homeless_notes_, {}));
  join_as_session(sources_, options.seed,
                  options.name.empty() ? options.default_name : options.name);
}

void ReadFiles::send(StagedUpload& upload) const {
  recordings_.send(upload);
  uint64_t total = 0;
  for (const JoinedSource& source : sources_) total += source.staged_bytes();
  uint64_t done = 0;
  for (const JoinedSource& source : sources_) {
    upload.begin(source.header());
    uint64_t sent = 0;
    upload.send([&]() -> std::optional<v1::EncodedBatch> {
      if (sent == source.batches()) return std::nullopt;
      v1::EncodedBatch batch = source.batch(++sent);
      upload.parent().show_progress(true, done += batch.zstd().size(), total);
      return batch;
    });
  }
}

std::vector<std::string> ReadFiles::messages(bool all) const {
  std::vector<std::string> messages = recordings_.damage();
  for (const v1::Note& note : homeless_notes_) messages.push_back(note.message());
  if (!all) return messages;
  for (const JoinedSource& source : sources_) {
    for (const v1::Note& note : source.notes()) messages.push_back(note.message());
  }
  return messages;
}

}  // namespace kernwire::readers
