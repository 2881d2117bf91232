#include "server/engine/derive/givens.h"

#include "common/os/error.h"

namespace kernwire::engine::derive {

void Givens::read(Database& database, const std::string& name, const std::string& select) {
  auto& sessions = rows_[name];
  database.stream(select, [&](const auto& columns, duckdb_data_chunk chunk) {
    duckdb_vector ids = duckdb_data_chunk_get_vector(chunk, 0);
    duckdb_vector keys = duckdb_data_chunk_get_vector(chunk, 2);
    const bool is_text = columns.at(2).type == DUCKDB_TYPE_VARCHAR;
    const IntegerColumn processes(chunk, 1), firsts(chunk, 3), lasts(chunk, 4), values(chunk, 5);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
      const int64_t key =
          is_text && !is_null_at(keys, row) ? key_of(text_at(keys, row)) : integer_at(keys, row);
      const Interval time = {std::max(firsts[row], -kForever), least_of(lasts[row], kForever)};
      sessions[std::string(text_at(ids, row))][{processes[row], key}].push_back(
          {time, values[row]});
    }
  });
  for (auto& [session, rows] : sessions) {
    for (auto& [key, list] : rows) {
      std::ranges::sort(list, {},
                        [](const Stretch& s) { return std::tuple(s.from, s.to, s.value); });
      // Lookups need the ends in order too, so a stretch inside another lasts as long.
      for (size_t i = 1; i < list.size(); ++i) list[i].to = std::max(list[i].to, list[i - 1].to);
    }
  }
}

const GivenRows& Givens::rows(const std::string& name, const std::string& session) const {
  static const GivenRows kNoRows;
  const auto given = rows_.find(name);
  if (given == rows_.end())
    throw Error(ErrorCode::kInternal, "a summary needs " + name + ", and does not say so.");
  const auto found = given->second.find(session);
  return found == given->second.end() ? kNoRows : found->second;
}

uint64_t Givens::hash(const std::string& session, const Footprint& footprint,
                      const std::set<int64_t>& processes) const {
  const Interval& asked = footprint.asked;
  uint64_t hash = 0;
  for (const std::string& name : footprint.givens) {
    hash = mix(hash, rows_.contains(name) ? key_of(name) : 0);
    if (!rows_.contains(name)) continue;
    for (const auto& [owner, list] : rows(name, session)) {
      const bool is_timeless = list.front().holds(kAlways);
      if (is_timeless && owner.first != kNone && !processes.contains(owner.first)) continue;
      if (!is_timeless && asked.is_empty()) continue;
      for (const Stretch& row : is_timeless ? list : Stretches::within(list, asked)) {
        const Interval seen =
            is_timeless ? kAlways
                        : Interval{std::max(row.from, asked.from), std::min(row.to, asked.to)};
        for (const int64_t part : {owner.first, owner.second, seen.from, seen.to, row.value})
          hash = mix(hash, part);
      }
    }
  }
  return hash;
}

}  // namespace kernwire::engine::derive
