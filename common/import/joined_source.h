#pragma once

#include <optional>
#include <vector>

#include "common/import/formats/staged_source.h"

namespace kernwire::readers {

// The files that one worker wrote, one after another, as one source. A profiler with a repeating
// schedule writes a file for each window that it records.
class JoinedSource {
 public:
  // Every file ends up in one source. The sources are in the order of their lowest ranks, and
  // otherwise in that of the files.
  static std::vector<JoinedSource> join(std::vector<StagedSource> files);

  v1::SourceHeader& header() { return windows_.front().file.header; }
  const v1::SourceHeader& header() const { return windows_.front().file.header; }
  bool has_times() const { return windows_.front().file.has_times; }
  const std::vector<v1::Process>& processes() const { return processes_; }
  std::vector<v1::Note> notes() const;
  // Adds notes about faults that show only once all files have been read.
  void add_notes(std::vector<v1::Note> notes) { added_notes_ = std::move(notes); }

  uint64_t staged_bytes() const;
  uint64_t batches() const { return batches_; }
  // From 1 to batches(). The last ends the source.
  v1::EncodedBatch batch(uint64_t sequence) const;

 private:
  struct Window {
    StagedSource file;
    uint64_t earlier_batches = 0;
    int64_t start_ns = 0;
    std::vector<int64_t> ordinals;  // this source's ordinal for each of the file's processes
    // A profiler that starts again may count from 1 again.
    int64_t correlation_offset = 0;
    int64_t launch_offset = 0;
    int64_t frame_offset = 0;
    int64_t stack_offset = 0;
  };

  bool is_continued_by(const StagedSource& file) const;
  void append(StagedSource file);
  std::optional<int64_t> lowest_rank() const;

  std::vector<Window> windows_;
  std::vector<v1::Process> processes_;
  std::vector<v1::Note> added_notes_;
  IdRange correlations_;
  IdRange measured_launches_;
  IdRange frames_;
  IdRange stacks_;
  uint64_t batches_ = 0;
};

}  // namespace kernwire::readers
