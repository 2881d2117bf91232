#include "cli/formats/staged_source.h"

#include "common/batch_codec.h"
#include "common/batch_columns.h"

namespace kernwire::cli {

v1::EncodedBatch StagedSource::batch(uint64_t sequence) const {
  v1::EncodedBatch encoded;
  encoded.set_sequence(sequence);
  encoded.set_zstd(scratch->read(pieces.at(sequence - 1)));
  if (shift_ns == 0) return encoded;
  v1::Batch batch = decode_batch(encoded);
  shift_record_times(batch, shift_ns);
  return encode_batch(batch, sequence);
}

}  // namespace kernwire::cli
