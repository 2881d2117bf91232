#include "server/engine/overlaps.h"

#include <algorithm>
#include <utility>

namespace kernwire::engine {

void Overlaps::Lane::take_waiting(std::vector<int64_t>& keys, std::vector<int64_t>& overlaps) {
  std::vector<Item> items = std::exchange(waiting, {});
  // A merge sort, since segments are sorted already.
  if (!std::ranges::is_sorted(items)) std::ranges::stable_sort(items);
  for (auto item = items.begin(); item != items.end();) {
    // Records that nothing tells apart have one key, and so share what they add.
    const auto next =
        std::find_if(item, items.end(), [&](const Item& other) { return other != *item; });
    const int64_t added = item->end > reach ? item->end - std::max(item->start, reach) : 0;
    if (const int64_t overlap = item->end - item->start - added / (next - item); overlap > 0) {
      keys.push_back(item->key);
      overlaps.push_back(overlap);
    }
    reach = std::max(reach, item->end);
    item = next;
  }
}

void Overlaps::add(Database& database, const std::string& select, Appender& found) {
  database.stream(select, [this](const auto&, duckdb_data_chunk chunk) {
    const IntegerColumn lanes(chunk, 0), starts(chunk, 1), ends(chunk, 2), keys(chunk, 3);
    Lane* lane = nullptr;
    for (idx_t row = 0, rows = duckdb_data_chunk_get_size(chunk); row < rows; ++row) {
      if (lane == nullptr || lanes[row] != lanes[row - 1]) lane = &lanes_[lanes[row]];
      lane->waiting.push_back({starts[row], ends[row], keys[row]});
    }
  });
  std::vector<std::vector<int64_t>> columns(2);
  for (auto& [key, lane] : lanes_) lane.take_waiting(columns[0], columns[1]);
  found.add_columns(columns);
  found.flush();
}

}  // namespace kernwire::engine
