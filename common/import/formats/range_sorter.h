#pragma once

#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "common/import/formats/spilled.h"
#include "common/records/batch_builder.h"

namespace kernwire::readers {

struct Range {
  Span span;
  ThreadKey thread;
  const Name* name = nullptr;
  const Name* domain = nullptr;
  const Name* kind = nullptr;
};

// Finds each range's depth: how many ranges of its thread and domain hold it. Files list ranges
// in any order, so they are sorted, on disk once there are many.
class RangeSorter {
 public:
  explicit RangeSorter(size_t ranges_in_memory = 1 << 18) : entries_(ranges_in_memory) {}

  // The range must have a start, and a duration or kUnfinished. Its names must outlive this.
  void add(const Range& range);
  // Gives back every range, by thread and start. Of two with equal times, the first is the outer.
  void drain(const std::function<void(const Range&, int64_t depth)>& consume);

 private:
  struct Entry {
    int64_t start;
    int64_t end;
    const Name* name;
    uint32_t kind;
    uint32_t track;

    bool operator<(const Entry& other) const {
      return std::tie(track, start, other.end) < std::tie(other.track, other.start, end);
    }
  };
  using Track = std::tuple<int64_t, int64_t, const Name*>;  // process, thread, domain

  // Gives each distinct value a number.
  template <typename Value>
  struct Numbers {
    uint32_t of(const Value& value) {
      if (last < values.size() && values[last] == value) return last;
      const auto [entry, is_new] = numbers.try_emplace(value, values.size());
      if (is_new) values.push_back(value);
      return last = entry->second;
    }

    std::map<Value, uint32_t> numbers;
    std::vector<Value> values;
    uint32_t last = 0;
  };

  Numbers<Track> tracks_;
  Numbers<const Name*> kinds_;
  SpilledSorter<Entry> entries_;
};

}  // namespace kernwire::readers
