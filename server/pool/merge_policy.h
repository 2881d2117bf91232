#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace kernwire::server {

struct SegmentSize {
  int64_t segment = 0;
  std::optional<int64_t> records;  // one whose size is unknown is left alone
  int64_t parts = 1;               // how many sealed segments it was made of
  int64_t first_sealed_at_ns = 0;
  int64_t last_sealed_at_ns = 0;
};

// Which neighbouring segments of a source to merge next; none if it is not worth it. While the
// source is running, small segments merge only with others of similar size, so that a record is
// rewritten only a few times.
std::span<const SegmentSize> choose_merge(std::span<const SegmentSize> segments, bool has_ended,
                                          int64_t longest_ns);

}  // namespace kernwire::server
