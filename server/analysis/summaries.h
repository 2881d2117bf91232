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
    kCostlySlice,  // the same, but not before it is sure to be read
    kRareSlice,    // the same as kSlice, but not before it is asked for
  };

  Scope scope;
  std::vector<std::string> givens;  // files in givens/
};

// By name. All but `census` need that too.
const std::map<std::string, SummaryKind>& summary_kinds();

}  // namespace kernwire::server
