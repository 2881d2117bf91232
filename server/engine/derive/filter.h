#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <optional>
#include <set>

#include "server/engine/database.h"
#include "server/engine/derive/rows.h"

namespace kernwire::engine::derive {

using IntegerSet = boost::unordered_flat_set<int64_t>;

// In order, and with those that meet made one.
std::vector<Interval> joined(std::vector<Interval> intervals);
// For the result of that.
bool meets_any(const std::vector<Interval>& apart, const Interval& interval);

// A report's filters, as analysis/filter/chosen.sql has resolved them. At first it chooses all.
struct Filter {
  // With no filter of its kind, it has every value.
  struct Choice {
    bool has(int64_t value) const { return !values || values->contains(value); }
    bool is_given() const { return values.has_value(); }

    std::optional<IntegerSet> values;
  };

  static Filter read(Database& database, const std::string& select);

  bool has_window() const { return window.from != kNone; }
  // Then no summary that was made without it is of use.
  bool goes_by_names() const { return kernels.is_given() || ranges.is_given(); }
  // But for its launch.
  bool has(int64_t process, const Work& work) const {
    return processes.has(process) && devices.has(work.lane->device) && window.holds(work.start) &&
           (!kernels.is_given() || (work.is_kernel() && kernels.has(work.shape->name)));
  }

  bool is_given = false;
  Interval window = {kNone, INT64_MAX};
  Choice processes, devices;
  Choice kernels, ranges;                                  // the keys of their names
  std::vector<Interval> inside;                            // holds the times of those ranges
  std::set<std::pair<int64_t, int64_t>> autograd_threads;  // with their processes
};

}  // namespace kernwire::engine::derive
