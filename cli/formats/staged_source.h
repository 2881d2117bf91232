#pragma once

#include <optional>
#include <vector>

#include "cli/formats/scratch_file.h"
#include "kernwire/v1/batch.pb.h"

namespace kernwire::cli {

// A file that was read whole, as batches on disk. Nothing of it has reached a collector yet.
struct StagedSource {
  // From 1 to pieces.size(). The last ends the source.
  v1::EncodedBatch batch(uint64_t sequence) const;

  v1::SourceHeader header;  // without ids; with a start of 0 if nothing has a time
  bool has_times = false;
  std::optional<int64_t> lowest_rank;
  std::vector<v1::Note> notes;
  std::vector<v1::Note> session_notes;  // found once all files were read; not yet in a batch
  const ScratchFile* scratch = nullptr;
  std::vector<ScratchFile::Piece> pieces;
  int64_t shift_ns = 0;  // yet to be added to the records' times
};

}  // namespace kernwire::cli
