#include "cli/import/importer.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/formats/formats.h"
#include "cli/import/file_list.h"
#include "cli/import/recordings.h"
#include "cli/print/progress_bar.h"
#include "cli/print/terminal.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/ids.h"
#include "common/notes.h"
#include "common/run_spec.h"
#include "common/text.h"
#include "common/units.h"

namespace kernwire::cli {
namespace {

bool is_complete(Client& client, const std::string& session) {
  try {
    const v1::Session found = client.get_session(session);
    return found.id() == session && found.state() == "finished";
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return false;
  }
}

std::string default_name(const std::vector<std::string>& paths) {
  std::error_code ignored;
  fs::path path = fs::absolute(paths.front(), ignored).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  return fact_text(path.filename().native());
}

// Sources count from the earliest of them.
void join_as_session(std::vector<StagedSource>& sources, const std::string& seed,
                     const std::string& name) {
  std::optional<int64_t> start;
  for (const StagedSource& source : sources) {
    if (source.has_times)
      start = std::min(source.header.started_at_ns(), start.value_or(kLatestTime));
  }
  for (uint32_t i = 0; i < sources.size(); ++i) {
    v1::SourceHeader& header = sources[i].header;
    header.set_session(session_id_from(seed));
    header.set_source(fmt::format("{}{:08x}", hex(seed.substr(seed.size() - 12)), i));
    header.set_started_at_ns(start.value_or(realtime_ns()));
    header.mutable_run()->set_name(name);
  }
}

// What is wrong with these files as one session. `sources` are in the order of their ranks.
std::vector<v1::Note> session_notes(const std::vector<StagedSource>& sources,
                                    const std::vector<std::string>& stubs) {
  std::vector<v1::Note> notes;
  const auto warn = [&notes](const char* code, const std::string& message) {
    notes.push_back(warning_note(code, message));
  };
  if (!stubs.empty()) {
    warn("files_skipped",
         fmt::format("Left out {} with no data, such as {}. If a rank wrote it, that rank is "
                     "missing: copy it again, or let its writer finish.",
                     counted(std::ssize(stubs), "empty or cut file"), fact_text(stubs.front())));
  }
  const auto twice = std::ranges::adjacent_find(sources, [](const auto& a, const auto& b) {
    return a.lowest_rank && a.lowest_rank == b.lowest_rank;
  });
  if (twice != sources.end()) {
    warn("duplicate_rank",
         fmt::format("{} and {} are both of rank {}. If one is a copy or another run's, the totals "
                     "are too high: name just the files that you want.",
                     twice->header.imported().name(), (twice + 1)->header.imported().name(),
                     *twice->lowest_rank));
  }
  constexpr int64_t kLongestRun = int64_t{365} * 24 * 3600 * kSecond;
  int64_t first = kLatestTime;
  int64_t last = 0;
  for (const StagedSource& source : sources) {
    if (!source.has_times) continue;
    first = std::min(first, source.header.started_at_ns());
    last = std::max(last, source.header.started_at_ns());
  }
  if (last - first > kLongestRun) {
    warn("clocks_unaligned",
         "The files' clocks are over a year apart, so times across files mean nothing. Totals are "
         "exact. Import them one at a time for a timeline.");
  }
  return notes;
}

void upload_session(Client& client, const std::vector<StagedSource>& sources) {
  uint64_t total = 0;
  for (const StagedSource& source : sources) {
    for (const ScratchFile::Piece& piece : source.pieces) total += piece.size;
  }
  ProgressBar bar("Storing", total);
  uint64_t done = 0;
  try {
    // With every source announced first, an import that is killed never looks finished.
    for (const StagedSource& source : sources)
      client.upload(source.header, [] { return std::nullopt; });
    for (const StagedSource& source : sources) {
      uint64_t sent = 0;
      client.upload(source.header, [&]() -> std::optional<v1::EncodedBatch> {
        if (sent == source.pieces.size()) return std::nullopt;
        bar.show(done += source.pieces[sent].size);
        return source.batch(++sent);
      });
    }
  } catch (const Error&) {
    try {
      client.remove_session(sources.front().header.session());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the cause
    }
    throw;
  }
}

}  // namespace

std::vector<std::string> import_files(Client& client, const ImportRequest& request) {
  check_label("the session's name", request.name);
  const auto [files, stubs] = list_profiles(request.paths);
  // Ids follow from the seed. A later version may read more from the same file.
  std::string seed =
      request.once ? content_digest(files, fmt::format("{} {} {}", version(),
                                                       client.who_am_i().user(), stubs.size()))
                   : "";
  if (!seed.empty() && is_complete(client, session_id_from(seed))) return {session_id_from(seed)};
  if (seed.empty()) seed = random_bytes(32);

  ScratchFile scratch;
  std::vector<StagedSource> sources;
  Recordings recordings;
  uint64_t total = 0;
  for (const ListedFile& file : files) total += file.bytes;
  ProgressBar bar("Reading", total);
  uint64_t done = 0;
  for (const ListedFile& file : files) {
    auto input =
        std::make_unique<Input>(file.path, [&](uint64_t bytes) { bar.show(done + bytes); });
    if (is_recording(*input)) {
      recordings.add(std::move(input));
    } else {
      sources.push_back(
          read_profile(*input, scratch, files.size() > 1 ? rank_in_name(file.path) : kNull));
    }
    done += file.bytes;
  }
  bar.wipe();

  std::vector<std::string> sessions = recordings.upload(client, request.name, request.is_private);
  std::ranges::stable_sort(sources, {}, &StagedSource::lowest_rank);
  std::vector<v1::Note> notes = session_notes(sources, stubs);
  if (!sources.empty()) {
    sources.front().session_notes = notes;
    join_as_session(sources, seed,
                    request.name.empty() ? default_name(request.paths) : request.name);
    for (StagedSource& source : sources)
      source.header.mutable_run()->set_is_private(request.is_private);
    upload_session(client, sources);
    sessions.push_back(sources.front().header.session());
  }
  for (const StagedSource& source : sources) {
    notes.insert(notes.end(), source.notes.begin(), source.notes.end());
  }
  if (request.says_notes || sources.empty()) {
    for (const v1::Note& note : notes) say(note.message());
  }
  return sessions;
}

}  // namespace kernwire::cli
