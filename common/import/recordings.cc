#include "common/import/recordings.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/import/formats/source_writer.h"
#include "common/os/error.h"
#include "common/os/ids.h"
#include "common/records/batch_codec.h"
#include "common/records/record_log.h"
#include "common/records/unknown_fields.h"

namespace kernwire::readers {
namespace {

std::string damage_note(const fs::path& file, std::string_view fault, uint64_t offset) {
  return fmt::format(
      "The recording {} is {} at byte {}. Every whole batch in it was imported, and totals may be "
      "too low.",
      fact_text(file.filename().native()), fault, offset);
}

// The collector takes a source's batches only in order, so it can't fill a gap later.
void refuse_to_lose(const std::string& session, const internal::ReaderAnswer& gaps,
                    const auto& batches) {
  for (const auto& gap : gaps.missing_batches()) {
    const auto found = batches.lower_bound(gap.first_batch());
    if (found == batches.end() || found->first > gap.last_batch()) continue;
    throw Error(ErrorCode::kPrecondition,
                fmt::format("session {0} lacks batches {1} to {2}, but has later ones, so they "
                            "cannot be added now. If you have all of its recordings, run `kernwire "
                            "rm {0}` and import them in one command.",
                            session, gap.first_batch(), gap.last_batch()));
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

void Recordings::add(Input& input, Opener reopen) {
  RecordLogReader reader(input.open_plain(), input.path());
  Source* source = nullptr;
  uint64_t latest = 0;
  uint64_t offset = reader.position();
  uint64_t damaged = 0;
  for (; const auto entry = reader.next(); offset = reader.position()) {
    const bool follows_damage =
        std::exchange(damaged, reader.damaged_bytes()) < reader.damaged_bytes();
    if (follows_damage && source != nullptr) {
      source->damage = damage_note(input.path(), "damaged", offset);
    }
    if (const auto unknown = find_unknown_field(*entry)) {
      input.refuse(fmt::format(
          "it comes from a newer Kernwire, and {} would be lost. Upgrade Kernwire.", *unknown));
    }
    if (entry->has_header()) {
      source = &source_for(entry->header(), input);
      latest = 0;
    }
    if (!entry->has_batch()) continue;
    const uint64_t sequence = entry->batch().sequence();
    // After damage, sequence numbers that start again belong to a source whose header is lost.
    if (source == nullptr || (follows_damage && (sequence <= latest || source->has_end))) {
      input.refuse(fmt::format(
          "it is damaged at byte {}, where it says what run it is from. Copy it again.", offset));
    }
    latest = sequence;
    try {
      source->has_end = decode_batch(entry->batch()).has_end() || source->has_end;
    } catch (const UnknownFieldError& error) {
      input.refuse(error.what());
    } catch (const Error& error) {
      input.refuse(fmt::format("at byte {}, {} Record or export it again.", offset, error.what()));
    }
    source->batches.try_emplace(sequence, Place{files_.size(), offset});
  }
  if (source == nullptr) {
    input.refuse(fmt::format(
        "it is cut short or damaged at byte {}, where it says what run it is from. Copy it again.",
        offset));
  }
  if (reader.tail_bytes() > 0 || input.cut_short()) {
    source->damage = damage_note(input.path(), "cut short", offset);
  }
  if (!input.is_plain_file()) {
    reopen = [copy = std::make_shared<UniqueFd>(input.open_plain())] {
      UniqueFd again(fcntl(copy->get(), F_DUPFD_CLOEXEC, 0));
      if (!again) throw_errno("cannot read a temporary file back");
      return again;
    };
  }
  files_.push_back({input.path(), std::move(reopen)});
}

void Recordings::complete_headers(const std::string& name) {
  // A job's session begins with its earliest task, and one folder may hold several jobs of one key.
  if (std::ranges::all_of(sources_,
                          [](const Source& source) { return source.header.run().has_job(); }))
    std::ranges::stable_sort(sources_, {},
                             [](const Source& source) { return source.header.started_at_ns(); });
  for (Source& source : sources_) {
    if (!name.empty()) source.header.mutable_run()->set_name(name);
    if (!source.has_end && source.damage.empty() && !source.header.has_repacking()) {
      source.damage =
          "The recording ends before its run did: its writer was killed, or is still running. "
          "Every whole batch in it was imported.";
    }
    if (!source.damage.empty()) source.header.set_truncation_note(source.damage);
  }
}

void Recordings::send_batches(StagedUpload& upload, const Source& source) const {
  auto next = source.batches.begin();
  std::optional<RecordLogReader> reader;
  const File* open_file = nullptr;
  upload.send([&]() -> std::optional<v1::EncodedBatch> {
    if (next == source.batches.end()) return std::nullopt;
    const Place place = next++->second;
    if (const File* file = &files_[place.file]; std::exchange(open_file, file) != file)
      reader.emplace(file->open(), file->name);
    reader->seek(place.offset);
    if (auto batch = reader->next_batch()) return batch;
    throw Error(ErrorCode::kPrecondition,
                open_file->name.string() + " has changed since it was read. Import it again.");
  });
}

void Recordings::send(StagedUpload& upload) const {
  std::set<std::string> sent;
  for (const Source& source : sources_) {
    const std::string& id = source.header.source();
    const v1::UploadReply before = upload.begin(source.header);
    // The gaps that an export lists refer to the original's batch numbers, not to its own.
    if (sent.insert(id).second && !source.header.has_repacking() && !source.batches.empty() &&
        source.batches.begin()->first <= before.received()) {
      refuse_to_lose(before.session(), upload.parent().missing_batches(before.session(), id),
                     source.batches);
    }
    send_batches(upload, source);
  }
}

std::vector<std::string> Recordings::damage() const {
  std::vector<std::string> messages;
  std::set<std::string> said;
  for (const Source& source : sources_) {
    // Every task of a killed job has the same message, so it is given once.
    if (!source.damage.empty() && said.insert(source.damage).second)
      messages.push_back(source.damage);
  }
  return messages;
}

}  // namespace kernwire::readers
