// Joins calls to the GPU work that they gave.
#pragma once

#include "server/engine/derive/slice.h"

namespace kernwire::engine::derive {

// The calls and the work that have one correlation. A runtime call may share it with the driver
// call inside it.
struct Launch {
  int64_t correlation;
  int64_t thread = kNone;
  int64_t start = kNone;
  int64_t end = kNone;
  const Call* longest = nullptr;  // null if there is only work
  const Call* first = nullptr;
  const Call* last = nullptr;
  uint32_t first_work = 0, works = 0;
  bool is_inside = true;  // the filter's ranges
  bool has_chosen_work = true;
};

class Launches {
 public:
  Launches(Slice& slice, int64_t process, const Spans& correlations);

  // In order of correlation.
  const std::vector<Launch>& all() const { return launches_; }
  const Slice::Rows<Call>& calls() const { return calls_; }
  const Spans& correlations() const { return correlations_; }
  std::span<const Work* const> work_of(const Launch& launch) const {
    return {work_.data() + launch.first_work, launch.works};
  }
  const Launch* find(int64_t correlation) const {
    if (dense_.holds(correlation)) {
      const uint32_t place = places_[correlation - dense_.from];
      return place == 0 ? nullptr : &launches_[place - 1];
    }
    return search(correlation);
  }
  // Null if its call was not recorded.
  const Launch* call_of(const Work& work) const {
    const Launch* launch = find(work.correlation);
    return launch != nullptr && launch->longest != nullptr ? launch : nullptr;
  }

  // Whether the filter has chosen it. Its correlation must be among these.
  bool is_chosen(const Work& work) const;
  bool is_chosen(const Call& call) const;

 private:
  const Launch* search(int64_t correlation) const;
  void number(const Slice::Rows<Work>& work);
  void mark_inside(Slice& slice);
  void mark_chosen_work();
  Launch& at(int64_t correlation) { return const_cast<Launch&>(*find(correlation)); }

  const Filter* filter_;
  int64_t process_;
  Spans correlations_;
  std::vector<Launch> launches_;
  Slice::Rows<Call> calls_;
  Slice::Rows<Work> work_;
  Interval dense_;
  std::vector<uint32_t> places_;  // of the correlations in `dense_`, from 1
  mutable int64_t last_found_ = 0;
};

// These have the slice's own rows, and those that are open when it begins.
const Slice::Rows<Work>& work_of(Slice& slice, int64_t process);
const Slice::Rows<Call>& calls_of(Slice& slice, int64_t process);
// Of all those, and of every correlation between its own.
const Launches& launches_of(Slice& slice, int64_t process);

// The launch of the timed work that is nearest to a correlation, on its later or earlier side.
struct NearestWork {
  int64_t correlation = kNone;
  int64_t start = kNone;
};
NearestWork nearest_work(Slice& slice, int64_t process, int64_t correlation, bool is_later);

}  // namespace kernwire::engine::derive
