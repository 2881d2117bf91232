#pragma once

#include "server/engine/derive/chosen_ranges.h"

namespace kernwire::engine::derive {

// A range as the reports named after nsys's show it.
class NsysRanges {
 public:
  explicit NsysRanges(Slice& slice) : slice_(slice), labels_(slice) {}

  // nsys shows a name with its counter. A large session can't keep so many apart.
  int64_t name_of(const Range& range) const {
    return unless_empty(slice_.session().is_exact ? range.name->key : labels_.of(*range.name));
  }
  static int64_t domain_of(const Range& range) { return unless_empty(range.kind->domain); }
  static bool is_start_end(const Range& range) { return range.kind->is_nvtx && !range.nests(); }
  // One that never ended runs to the last time that any range shows.
  int64_t duration_of(const Range& range) const {
    if (!range.is_unfinished || range.start == kNone) return range.duration;
    return slice_.given_value("last_range_end", kNone) - range.start;
  }

 private:
  static int64_t unless_empty(int64_t key) {
    static const int64_t kEmpty = key_of("");
    return key == kEmpty ? kNone : key;
  }

  Slice& slice_;
  const Labels labels_;
};

}  // namespace kernwire::engine::derive
