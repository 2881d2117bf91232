#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "server/engine/database.h"

namespace kernwire::engine {

// Finds the work that began before earlier work of its lane had ended, for
// reports/tables/stream_overlaps.sql. SQL would have to sort a whole session at once.
class Overlaps {
 public:
  // `select` gives a lane, a start, an end and a key. Every row must start later than those of
  // earlier calls. `found` gets the key and the overlap of those that have one.
  void add(Database& database, const std::string& select, Appender& found);

 private:
  struct Item {
    auto operator<=>(const Item&) const = default;

    int64_t start;
    int64_t end;
    int64_t key;
  };
  struct Lane {
    void take_waiting(std::vector<int64_t>& keys, std::vector<int64_t>& overlaps);

    std::vector<Item> waiting;
    int64_t reach = INT64_MIN;
  };

  std::unordered_map<int64_t, Lane> lanes_;
};

}  // namespace kernwire::engine
