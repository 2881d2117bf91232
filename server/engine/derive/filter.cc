#include "server/engine/derive/filter.h"

#include <map>

namespace kernwire::engine::derive {

std::vector<Interval> joined(std::vector<Interval> intervals) {
  std::ranges::sort(intervals, {}, &Interval::from);
  std::vector<Interval> apart;
  for (const Interval& interval : intervals) {
    if (interval.is_empty()) continue;
    if (apart.empty() || !apart.back().meets(interval)) apart.push_back(interval);
    apart.back().add(interval);
  }
  return apart;
}

bool meets_any(const std::vector<Interval>& apart, const Interval& interval) {
  const auto next = std::ranges::lower_bound(apart, interval.from, {}, &Interval::to);
  return next != apart.end() && next->meets(interval);
}

Filter Filter::read(Database& database, const std::string& select) {
  Filter filter = {.is_given = true};
  const std::map<std::string_view, Choice*> choices = {{"processes", &filter.processes},
                                                       {"devices", &filter.devices},
                                                       {"kernels", &filter.kernels},
                                                       {"ranges", &filter.ranges}};
  database.stream(select, [&](const auto&, duckdb_data_chunk chunk) {
    duckdb_vector kinds = duckdb_data_chunk_get_vector(chunk, 0);
    duckdb_vector names = duckdb_data_chunk_get_vector(chunk, 3);
    const IntegerColumn firsts(chunk, 1), seconds(chunk, 2);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
      const std::string_view kind = text_at(kinds, row);
      if (kind == "window") {
        filter.window = {std::max(firsts[row], -kForever), least_of(seconds[row], kForever)};
      } else if (kind == "inside") {
        filter.inside.push_back({firsts[row], seconds[row]});
      } else if (kind == "autograd") {
        filter.autograd_threads.emplace(firsts[row], seconds[row]);
      } else {
        auto& values = choices.at(kind)->values;
        if (!values) values.emplace();
        const int64_t value = is_null_at(names, row) ? firsts[row] : key_of(text_at(names, row));
        if (value != kNone) values->insert(value);
      }
    }
  });
  filter.inside = joined(std::move(filter.inside));
  return filter;
}

}  // namespace kernwire::engine::derive
