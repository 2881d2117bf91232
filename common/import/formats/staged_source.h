#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "common/import/formats/scratch_file.h"
#include "kernwire/v1/batch.pb.h"

namespace kernwire::readers {

// The lowest and the highest of some ids. NULLs are left out.
struct IdRange {
  int64_t lowest = std::numeric_limits<int64_t>::max();
  int64_t highest = -1;

  void add(int64_t id) {
    if (id < 0) return;
    lowest = std::min(lowest, id);
    highest = std::max(highest, id);
  }
};

// A file that was read whole, as batches on disk. Nothing of it has reached a collector yet.
struct StagedSource {
  struct Piece {
    v1::Batch decoded(const ScratchFile& scratch, int64_t wanted_shift_ns) const;

    ScratchFile::Piece place;
    int64_t shift_ns = 0;  // already added to its records' times
  };

  // From 1 to pieces.size(). The last ends the source.
  v1::EncodedBatch batch(uint64_t sequence) const;
  v1::Batch decoded_batch(uint64_t sequence) const;

  v1::SourceHeader header;  // without ids; with a start of 0 if nothing has a time
  bool has_times = false;
  int64_t first_ns = 0;  // these two bound what the file recorded
  int64_t last_ns = 0;
  IdRange correlations;
  IdRange measured_launches;
  IdRange frames;
  IdRange stacks;
  std::vector<v1::Process> processes;  // in the order of their ordinals
  std::vector<v1::Note> notes;
  const ScratchFile* scratch = nullptr;
  std::vector<Piece> pieces;
  int64_t shift_ns = 0;  // what must be added to all records' times
};

}  // namespace kernwire::readers
