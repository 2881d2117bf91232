#include "common/import/formats/staged_source.h"

#include "common/records/batch_codec.h"
#include "common/records/batch_columns.h"

namespace kernwire::readers {
namespace {

v1::EncodedBatch as_staged(const ScratchFile& scratch, ScratchFile::Piece place,
                           uint64_t sequence) {
  v1::EncodedBatch encoded;
  encoded.set_sequence(sequence);
  encoded.set_zstd(scratch.read(place));
  return encoded;
}

}  // namespace

v1::Batch StagedSource::Piece::decoded(const ScratchFile& scratch, int64_t wanted_shift_ns) const {
  v1::Batch batch = decode_batch(as_staged(scratch, place, 1));
  if (wanted_shift_ns != shift_ns) shift_record_times(batch, wanted_shift_ns - shift_ns);
  return batch;
}

v1::EncodedBatch StagedSource::batch(uint64_t sequence) const {
  const Piece& piece = pieces.at(sequence - 1);
  if (piece.shift_ns == shift_ns) return as_staged(*scratch, piece.place, sequence);
  return encode_batch(decoded_batch(sequence), sequence);
}

v1::Batch StagedSource::decoded_batch(uint64_t sequence) const {
  return pieces.at(sequence - 1).decoded(*scratch, shift_ns);
}

}  // namespace kernwire::readers
