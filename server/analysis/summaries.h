// What a query's plan must know of the summaries that engine/derive/summaries/ makes.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace kernwire::server {

struct SummaryKind {
  enum Scope : uint8_t {
    kPiece,        // each segment alone
    kSlice,        // each slice of time, in the same pass as whatever else the query needs
    kCostlySlice,  // as kSlice, but made only once it is certain to be read
    kRareSlice,    // as kSlice, but never made in advance
  };

  Scope scope;
  std::vector<std::string> givens;  // files in givens/
};

// By name. Every summary but `census` also needs `census`.
const std::map<std::string, SummaryKind>& summary_kinds();

}  // namespace kernwire::server
