#pragma once

#include <algorithm>
#include <vector>

namespace kernwire::server {

// A stable sort whose cost follows from how far the items are out of place, and is at worst a merge
// sort's. It merges the runs that are in order already, and only where they overlap.
template <typename Item, typename Less>
void sort_nearly_sorted(std::vector<Item>& items, Less less) {
  using Place = typename std::vector<Item>::iterator;
  std::vector<Place> runs;  // where each begins
  const auto merge_last_two = [&](Place end) {
    const Place middle = runs.back();
    runs.pop_back();
    std::inplace_merge(std::upper_bound(runs.back(), middle, *middle, less), middle,
                       std::lower_bound(middle, end, *(middle - 1), less), less);
  };
  size_t count = 0;
  for (auto end = items.begin(); end != items.end();) {
    runs.push_back(end);
    end = std::is_sorted_until(end, items.end(), less);
    // Merges in the pattern of a binary counter's carries, so that both sides of a merge always
    // hold equally many of the original runs.
    for (size_t carry = ++count; carry % 2 == 0; carry /= 2) merge_last_two(end);
  }
  while (runs.size() > 1) merge_last_two(items.end());
}

}  // namespace kernwire::server
