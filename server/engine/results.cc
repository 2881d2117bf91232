#include "server/engine/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace kernwire::engine {
namespace {

// How much of the query's memory limit to allow for each row. At the default limit, a slice has
// about 262,144 rows.
constexpr uint64_t kBytesForEachRow = 16384;
constexpr uint64_t kMostRowsInSlice = 262'144;
constexpr uint64_t kSamplesPerSlice = 64;

}  // namespace

bool Results::is_due(const internal::Statement& statement) {
  if (!statement.is_setup()) facts_[statement.name() + "_rows"] = "0";
  if (!statement.only_if().empty() && !holds(statement.only_if())) return false;
  if (!statement.is_setup()) return true;
  if (statement.only_if().empty()) return !conditional_set_up_.contains(statement.name());
  return conditional_set_up_.insert(statement.name()).second;
}

bool Results::holds(const std::string& condition) {
  const auto [verdict, is_new] = verdicts_.try_emplace(condition, false);
  if (!is_new) return verdict->second;
  std::string facts = "true";
  for (const auto& [name, value] : facts_) facts += fmt::format(R"(, {} AS "{}")", value, name);
  bool& has_row = verdict->second;
  database_.stream(fmt::format("SELECT 1 FROM (SELECT {}) WHERE {}", facts, condition),
                   [&has_row](const auto&, duckdb_data_chunk) { has_row = true; });
  return has_row;
}

void Results::note_flags(const std::string& table, const std::vector<Database::Column>& columns,
                         duckdb_data_chunk chunk) {
  for (idx_t i = 0; i < columns.size(); ++i) {
    if (columns[i].type != DUCKDB_TYPE_BOOLEAN) continue;
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    facts_[table + "_" + columns[i].name] = fmt::to_string(
        !is_null_at(vector, 0) && *static_cast<const bool*>(duckdb_vector_get_data(vector)));
  }
}

std::vector<std::string> Results::slices_of(const std::string& times) {
  const uint64_t rows = std::min(memory_bytes_ / kBytesForEachRow, kMostRowsInSlice);
  std::vector<std::string> slices;
  std::string lower = "x IS NOT NULL";
  uint64_t samples = 0;
  int64_t last_cut = INT64_MIN;
  database_.stream(fmt::format("SELECT x FROM ({}) times(x) WHERE hash(x) % {} = 0 ORDER BY x",
                               times, std::max<uint64_t>(1, rows / kSamplesPerSlice)),
                   [&](const auto&, duckdb_data_chunk chunk) {
                     const IntegerColumn sample(chunk, 0);
                     for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
                       if (++samples % kSamplesPerSlice != 0) continue;
                       if (std::exchange(last_cut, sample[row]) == sample[row]) continue;
                       slices.push_back(fmt::format("{} AND x < {}", lower, sample[row]));
                       lower = fmt::format("x >= {}", sample[row]);
                     }
                   });
  if (slices.empty()) return {"true"};
  slices.insert(slices.end(), {lower, "x IS NULL"});
  return slices;
}

void Results::send(const internal::Statement& statement) {
  const bool is_sliced = !statement.slice_times().empty();
  const auto choose_slice = [this](const std::string& slice) {
    database_.execute("CREATE OR REPLACE MACRO in_slice(x) AS " + slice);
  };
  if (is_sliced) choose_slice("true");
  const std::vector<Database::Column> columns = database_.describe_select(statement.sql());
  TableSender sender(statement, columns, emit_);
  const auto add_chunk = [&](const auto&, duckdb_data_chunk chunk) {
    if (sender.rows_seen() == 0) note_flags(statement.name(), columns, chunk);
    sender.add(chunk);
  };
  if (is_sliced) {
    // One more row tells whether any is left out.
    const uint64_t most = statement.limit() > 0 ? uint64_t{statement.limit()} + 1 : 0;
    for (const std::string& slice : slices_of(statement.slice_times())) {
      if (most > 0 && sender.rows_seen() == most) break;
      choose_slice(slice);
      database_.stream(
          sender.sql() + (most > 0 ? fmt::format(" LIMIT {}", most - sender.rows_seen()) : ""),
          add_chunk);
    }
  } else {
    database_.stream(sender.sql(), add_chunk);
  }
  sender.finish(!is_sliced);
  facts_[statement.name() + "_rows"] = fmt::to_string(sender.rows_seen());
}

}  // namespace kernwire::engine
