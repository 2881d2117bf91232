// Which ranges a thread was in.
#pragma once

#include "server/engine/derive/operations.h"

namespace kernwire::engine::derive {

// The key of a range's label, or of its pattern if the session has too many labels like it.
class Labels {
 public:
  explicit Labels(Context& context, const std::string& given = "crowded_patterns")
      : crowded_(context.given_values(given, kNone)) {}

  int64_t of(const Name& name) const {
    return !crowded_.empty() && crowded_.contains(name.pattern) ? name.pattern : name.label;
  }

 private:
  IntegerMap<int64_t> crowded_;
};

// The slice's own time, and the earlier times at which its work was launched.
const Spans& host_times_of(Slice& slice, int64_t process);
// Those that touch host_times_of().
const Slice::Rows<Range>& ranges_of(Slice& slice, int64_t process);

class HostRanges {
 public:
  HostRanges(Slice& slice, const Slice::Rows<Range>& ranges);

  // The label of the innermost range in which the thread spent half of this time, or kNone.
  int64_t label_during(int64_t thread, Interval time) const;
  // From the last start to the last end of the data loaders that the thread was in. Empty if none.
  Interval loading_at(int64_t thread, int64_t time) const;

 private:
  struct Node {
    int64_t opens, closes, label;
    int64_t outer;  // the place of the last that was open when this one opened, or -1
  };
  struct Thread {
    std::vector<Node> nodes;
    std::vector<Interval> loaders;
    int64_t longest_loader = 0;
    mutable int64_t hint = 0;
  };

  IntegerMap<Thread> threads_;
};

// Knows about host_times_of().
const HostRanges& host_ranges_of(Slice& slice, int64_t process);
// Knows about this time alone.
const HostRanges& host_ranges_at(Slice& slice, int64_t process, int64_t time);

}  // namespace kernwire::engine::derive
