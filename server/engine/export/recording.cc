#include "common/records/batch_codec.h"
#include "common/records/record_log.h"
#include "common/schema/notes.h"
#include "server/engine/export/forms.h"
#include "server/engine/export/repacker.h"

namespace kernwire::engine {
namespace {

// Passes over batches up to `last`, and returns the number of the last that it read.
uint64_t send_output(RecordLogReader reader, uint64_t last, const Repacker::Sink& send) {
  while (const auto encoded = reader.next_batch()) {
    if (encoded->sequence() <= last || !encoded->has_output()) continue;
    last = encoded->sequence();
    v1::Batch only_output;
    *only_output.mutable_output() = decode_batch(*encoded).output();
    send(only_output);
  }
  return last;
}

// The collector works these out from what a recording leaves out, such as a job's size. Without
// them, the copy of an incomplete session would pass for a whole one.
v1::Batch notes_of_missing_data(const internal::SourceData& source) {
  v1::Batch batch;
  for (const v1::Note& note : source.notes()) {
    const bool is_in_header = notes::kTruncatedFile.matches(note);
    if (notes::makes_incomplete(note) && !is_in_header) *batch.add_notes() = note;
  }
  return batch;
}

void send_source(Selection& selection, const internal::SourceData& source,
                 const internal::SourceFrame& frame, const ExportSink& emit) {
  v1::ExportPart part;
  *part.mutable_entry()->mutable_header() = frame.header();
  emit(part);
  uint64_t sequence = 0;
  const auto send = [&](const v1::Batch& batch) {
    *part.mutable_entry()->mutable_batch() = encode_batch(batch, ++sequence);
    emit(part);
  };

  selection.focus(source);
  Repacker repacker(selection, source, send);
  repacker.send_facts();
  if (const v1::Batch notes = notes_of_missing_data(source); !notes.notes().empty()) send(notes);
  repacker.send_records();
  // Output has no times and no ranks to choose by.
  if (selection.is_whole()) {
    uint64_t last = 0;
    for (const std::string& path : frame.output_files())
      last = send_output(RecordLogReader::mending(path), last, send);
    for (const internal::JournalFile& file : source.journal())
      last = send_output(RecordLogReader::mending(file.path(), file.bytes()), last, send);
  }
  if (!frame.has_end()) return;
  v1::Batch end;
  *end.mutable_end() = frame.end();
  send(end);
}

}  // namespace

void send_recording(Selection& selection, const internal::ExportJob& job, const ExportSink& emit) {
  for (const internal::SourceData& source : selection.sources()) {
    if (const auto frame = job.frames().find(source.key()); frame != job.frames().end())
      send_source(selection, source, frame->second, emit);
  }
}

}  // namespace kernwire::engine
