#include "cli/import/importer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/formats/formats.h"
#include "cli/import/file_list.h"
#include "cli/import/joined_source.h"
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

// Of the code that reads files, so that a session is reused only by the readers that made it.
constexpr std::string_view kReadersDigest =
#include "readers_digest.inc"
    ;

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
      return warning_note(
          "duplicate_rank",
          fmt::format("{} and {} are both of rank {}. If one is a copy or another run's, the "
                      "totals are too high: name just the files that you want.",
                      first->header().imported().name(), source.header().imported().name(),
                      process.rank()));
    }
  }
  return std::nullopt;
}

// What is wrong with these files as one session.
std::vector<v1::Note> session_notes(const std::vector<JoinedSource>& sources,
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
    warn("clocks_unaligned",
         "The files' clocks are over a year apart, so times across files mean nothing. Totals are "
         "exact. Import them one at a time for a timeline.");
  }
  return notes;
}

void upload_session(Client& client, const std::vector<JoinedSource>& sources) {
  uint64_t total = 0;
  for (const JoinedSource& source : sources) total += source.staged_bytes();
  ProgressBar bar("Storing", total);
  uint64_t done = 0;
  try {
    // With every source announced first, an import that is killed never looks finished.
    for (const JoinedSource& source : sources)
      client.upload(source.header(), [] { return std::nullopt; });
    for (const JoinedSource& source : sources) {
      uint64_t sent = 0;
      client.upload(source.header(), [&]() -> std::optional<v1::EncodedBatch> {
        if (sent == source.batches()) return std::nullopt;
        v1::EncodedBatch batch = source.batch(++sent);
        bar.show(done += batch.zstd().size());
        return batch;
      });
    }
  } catch (const Error&) {
    try {
      client.remove_session(sources.front().header().session());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the cause
    }
    throw;
  }
}

}  // namespace

std::vector<std::string> import_files(Client& client, const ImportRequest& request) {
  check_label("the session's name", request.name);
  const auto [files, stubs] = list_profiles(request.paths);
  // Ids follow from the seed.
  std::string seed =
      request.once ? content_digest(files, fmt::format("{} {} {} {}", version(), kReadersDigest,
                                                       client.who_am_i().user(), stubs.size()))
                   : "";
  if (!seed.empty() && is_complete(client, session_id_from(seed))) return {session_id_from(seed)};
  if (seed.empty()) seed = random_bytes(32);

  ScratchFile scratch;
  std::vector<StagedSource> profiles;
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
      profiles.push_back(
          read_profile(*input, scratch, files.size() > 1 ? rank_in_name(file.path) : kNull));
    }
    done += file.bytes;
  }
  bar.wipe();

  std::vector<std::string> sessions = recordings.upload(client, request.name, request.is_private);
  std::vector<JoinedSource> sources = JoinedSource::join(std::move(profiles));
  std::vector<v1::Note> notes = session_notes(sources, stubs);
  if (!sources.empty()) {
    sources.front().add_notes(std::exchange(notes, {}));
    join_as_session(sources, seed,
                    request.name.empty() ? default_name(request.paths) : request.name);
    for (JoinedSource& source : sources)
      source.header().mutable_run()->set_is_private(request.is_private);
    upload_session(client, sources);
    sessions.push_back(sources.front().header().session());
  }
  for (const JoinedSource& source : sources)
    std::ranges::move(source.notes(), std::back_inserter(notes));
  if (request.says_notes || sources.empty()) {
    for (const v1::Note& note : notes) say(note.message());
  }
  return sessions;
}

}  // namespace kernwire::cli
