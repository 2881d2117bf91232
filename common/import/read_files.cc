#include "common/import/read_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "common/import/formats/formats.h"
#include "common/os/clock.h"
#include "common/os/ids.h"
#include "common/schema/notes.h"
#include "common/terminal/progress_bar.h"
#include "common/text/text.h"
#include "common/values/units.h"

namespace kernwire::readers {
namespace {

// Sources count from the earliest of them.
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

ReadFiles::ReadFiles(const FileList& list, const Opener& open, Options options)
    : options_(std::move(options)) {
  std::vector<StagedSource> profiles;
  uint64_t total = 0;
  for (const ListedFile& file : list.files) total += file.bytes;
  ProgressBar bar("Reading", total);
  uint64_t done = 0;
  for (size_t i = 0; i < list.files.size(); done += list.files[i++].bytes) {
    const std::unique_ptr<Input> input = open(i, [&](uint64_t bytes) { bar.show(done + bytes); });
    if (is_recording(*input)) {
      recordings_.add(*input, [open, i] { return open(i, {})->open_plain(); });
    } else {
      profiles.push_back(read_profile(*input, scratch_,
                                      list.files.size() > 1 ? rank_in_name(input->path()) : kNull));
    }
  }
  recordings_.complete_headers(options_.name, options_.is_private);

  sources_ = JoinedSource::join(std::move(profiles));
  homeless_notes_ = session_notes(sources_, list.stubs);
  if (sources_.empty()) return;
  sources_.front().add_notes(std::exchange(homeless_notes_, {}));
  join_as_session(sources_, options_.seed,
                  options_.name.empty() ? options_.default_name : options_.name);
  for (JoinedSource& source : sources_)
    source.header().mutable_run()->set_is_private(options_.is_private);
}

std::vector<std::string> ReadFiles::send(StagedUpload& upload) {
  std::vector<std::string> sessions = recordings_.send(upload);
  uint64_t total = 0;
  for (const JoinedSource& source : sources_) total += source.staged_bytes();
  ProgressBar bar("Storing", total);
  uint64_t done = 0;
  for (const JoinedSource& source : sources_) {
    upload.begin(source.header());
    uint64_t sent = 0;
    upload.send([&]() -> std::optional<v1::EncodedBatch> {
      if (sent == source.batches()) return std::nullopt;
      v1::EncodedBatch batch = source.batch(++sent);
      bar.show(done += batch.zstd().size());
      return batch;
    });
  }
  if (!sources_.empty()) sessions.push_back(sources_.front().header().session());
  return sessions;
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

int64_t rank_in_name(const fs::path& file) {
  const std::string name = file.filename();
  const char* word = strcasestr(name.c_str(), "rank");
  if (word == nullptr) return kNull;
  std::string_view rest = std::string_view(word).substr(std::string_view("rank").size());
  if (rest.find_first_of("-_.") == 0) rest.remove_prefix(1);
  uint32_t rank = 0;
  return std::from_chars(rest.begin(), rest.end(), rank).ec == std::errc() ? rank : kNull;
}

}  // namespace kernwire::readers
