#include "cli/formats/staged_source.h"

#include "common/batch_codec.h"
#include "common/batch_columns.h"

namespace kernwire::cli {

v1::EncodedBatch StagedSource::batch(uint64_t sequence) const {
  v1::EncodedBatch encoded;
  encoded.set_sequence(sequence);
  encoded.set_zstd(scratch->read(pieces.at(sequence - 1)));
  const bool takes_notes = sequence == pieces.size() && !session_notes.empty();
  if (shift_ns == 0 && !takes_notes) return encoded;
  v1::Batch batch = decode_batch(encoded);
  if (takes_notes) batch.mutable_notes()->Add(session_notes.begin(), session_notes.end());
  shift_record_times(batch, shift_ns);
  return encode_batch(batch, sequence);
}

}  // namespace kernwire::cli
