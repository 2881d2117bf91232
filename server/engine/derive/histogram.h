#pragma once

#include <vector>

#include "server/engine/derive/values.h"

namespace kernwire::engine::derive {

// Values under 256 are their own bins. Above that, a bin is at most 1/128 of its values wide.
int64_t bin_of(int64_t value);

// The distribution of some values of 0 or more. Only the median depends on the bins.
struct Histogram {
  struct Bin {
    int64_t number;
    int64_t count;
  };

  void add(int64_t value) {
    if (value != kNone) fresh.push_back(value);
  }
  // Must follow the last add(). If `is_exact`, each value is a bin.
  void settle(bool is_exact);
  void merge(const Histogram& other);
  // These two need a value.
  double median(bool is_exact) const;
  double mean() const { return static_cast<double>(total) / static_cast<double>(count); }

  int64_t count = 0;
  int64_t total = kNone;
  int64_t least = kNone;
  int64_t most = kNone;
  double squares = 0;  // of the distances from the mean
  std::vector<Bin> bins;
  std::vector<int64_t> fresh;
};

}  // namespace kernwire::engine::derive
