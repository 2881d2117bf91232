#pragma once

#include <array>
#include <map>
#include <set>
#include <string>

#include "server/engine/derive/rows.h"

namespace kernwire::engine::derive {

// All that a summary was made from. It holds for as long as nothing in this changes.
struct Footprint {
  void add(const Footprint& other) {
    for (size_t table = 0; table < kTables; ++table) times[table].add(other.times[table]);
    for (const auto& [key, interval] : other.correlations) correlations[key].add(interval);
    givens.insert(other.givens.begin(), other.givens.end());
    asked.add(other.asked);
    chosen.add(other.chosen);
  }

  std::array<Interval, kTables> times;
  std::map<std::pair<int64_t, size_t>, Interval> correlations;  // by process and table
  std::set<std::string> givens;
  Interval asked;   // of the givens
  Interval chosen;  // a filter's window that holds this changes nothing
};

}  // namespace kernwire::engine::derive
