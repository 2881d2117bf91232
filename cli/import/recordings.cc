#include "cli/import/recordings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/formats/source_writer.h"
#include "cli/print/terminal.h"
#include "common/batch_codec.h"
#include "common/error.h"
#include "common/ids.h"
#include "common/record_log.h"

namespace kernwire::cli {
namespace {

std::string damage_note(const fs::path& file, std::string_view fault, uint64_t offset) {
  return fmt::format(
      "The recording {} is {} at byte {}. Every whole batch in it was imported, and totals may be "
      "too low.",
      fact_text(file.filename().native()), fault, offset);
}

// The collector takes a source's batches only in order, so it can't fill a gap later.
void refuse_to_lose(Client& client, const v1::SourceHeader& header,
                    const std::function<bool(uint64_t, uint64_t)>& has_any) {
  const Table gaps = client.query(
      fmt::format("SELECT first_batch, last_batch FROM missing_batches WHERE source = '{}'",
                  header.source()),
      header.session());
  for (const Row& gap : gaps.rows) {
    const int64_t first = std::get<int64_t>(gap.at(0));
    const int64_t last = std::get<int64_t>(gap.at(1));
    if (!has_any(first, last)) continue;
    throw Error(ErrorCode::kPrecondition,
                fmt::format("session {0} lacks batches {1} to {2}, but has later ones, so they "
                            "cannot be added now. If you have all of its recordings, run `kernwire "
                            "rm {0}` and import them in one command.",
                            header.session(), first, last));
  }
}

}  // namespace

Recordings::Source& Recordings::source_for(const v1::SourceHeader& header, const Input& input) {
  if (!is_source_id(header.source()) || !is_session_id(header.session())) {
    input.refuse(
        "its header names no run. Give a file from `kernwire run -o` or `kernwire export`.");
  }
  const auto known = std::ranges::find_if(sources_, [&](const Source& source) {
    return source.header.source() == header.source() &&
           source.header.repacking().id() == header.repacking().id();
  });
  return known != sources_.end() ? *known : sources_.emplace_back(Source{.header = header});
}

void Recordings::add(std::unique_ptr<Input> input) {
  const fs::path plain = input->plain_file();
  RecordLogReader reader(plain, RecordLogReader::kWholeFile, input->path());
  Source* source = nullptr;
  uint64_t latest = 0;
  uint64_t offset = reader.position();
  uint64_t damaged = 0;
  for (; const auto entry = reader.next(); offset = reader.position()) {
    const bool follows_damage =
        std::exchange(damaged, reader.damaged_bytes()) < reader.damaged_bytes();
    if (follows_damage && source != nullptr) {
      source->damage = damage_note(input->path(), "damaged", offset);
    }
    if (entry->has_header()) {
      source = &source_for(entry->header(), *input);
      latest = 0;
    }
    if (!entry->has_batch()) continue;
    const uint64_t sequence = entry->batch().sequence();
    // Numbers that begin again are the next source's.
    if (source == nullptr || (follows_damage && (sequence <= latest || source->has_end))) {
      input->refuse(fmt::format(
          "it is damaged at byte {}, where it says what run it is from. Copy it again.", offset));
    }
    latest = sequence;
    try {
      source->has_end = decode_batch(entry->batch()).has_end() || source->has_end;
    } catch (const Error& error) {
      input->refuse(fmt::format("at byte {}, {} Record or export it again.", offset, error.what()));
    }
    source->batches.try_emplace(sequence, Place{files_.size(), offset});
  }
  if (source == nullptr) {
    input->refuse(fmt::format(
        "it is cut short or damaged at byte {}, where it says what run it is from. Copy it again.",
        offset));
  }
  if (reader.tail_bytes() > 0 || input->cut_short()) {
    source->damage = damage_note(input->path(), "cut short", offset);
  }
  File& file = files_.emplace_back(File{input->path(), plain, nullptr});
  if (plain != file.name) file.keeper = std::move(input);
}

v1::UploadReply Recordings::upload(Client& client, const Source& source) const {
  auto next = source.batches.begin();
  std::optional<RecordLogReader> reader;
  size_t open_file = 0;
  return client.upload(source.header, [&]() -> std::optional<v1::EncodedBatch> {
    if (next == source.batches.end()) return std::nullopt;
    const Place place = next++->second;
    if (!reader || open_file != place.file) reader.emplace(files_[open_file = place.file].plain);
    reader->seek(place.offset);
    return reader->next_batch();
  });
}

std::vector<std::string> Recordings::upload(Client& client, const std::string& name,
                                            bool is_private) {
  // A job's session begins with its earliest task, and one folder may hold several jobs of one key.
  if (std::ranges::all_of(sources_,
                          [](const Source& source) { return source.header.run().has_job(); }))
    std::ranges::stable_sort(sources_, {},
                             [](const Source& source) { return source.header.started_at_ns(); });
  std::vector<std::string> sessions;
  std::set<std::string> said;
  for (Source& source : sources_) {
    if (is_private) source.header.mutable_run()->set_is_private(true);
    if (!name.empty()) source.header.mutable_run()->set_name(name);
    if (!source.has_end && source.damage.empty() && !source.header.has_repacking()) {
      source.damage =
          "The recording ends before its run did: its writer was killed, or is still running. "
          "Every whole batch in it was imported.";
    }
    if (!source.damage.empty()) source.header.set_truncation_note(source.damage);
    const v1::UploadReply before = upload(client, source);
    const uint64_t had = before.received();
    if (!before.session().empty()) source.header.set_session(before.session());
    // The gaps that an export carries are among the numbers of the original's batches.
    if (!source.header.has_repacking() && !source.batches.empty() &&
        source.batches.begin()->first <= had) {
      refuse_to_lose(client, source.header, [&](uint64_t first, uint64_t last) {
        const auto found = source.batches.lower_bound(first);
        return found != source.batches.end() && found->first <= last;
      });
    }
    // A job that was killed has the same to say of every task.
    if (!source.damage.empty() && said.insert(source.damage).second) say(source.damage);
    if (std::ranges::count(sessions, source.header.session()) == 0)
      sessions.push_back(source.header.session());
  }
  return sessions;
}

}  // namespace kernwire::cli
