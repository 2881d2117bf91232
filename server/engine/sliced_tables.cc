#include "server/engine/sliced_tables.h"

#include <fmt/format.h>

#include "server/engine/gpu_time.h"
#include "server/engine/overlaps.h"
#include "server/engine/range_tree.h"

namespace kernwire::engine {
namespace {

// Of the query's memory limit. At the default, a slice has 262,144 kernels and some million calls.
constexpr int64_t kBytesForEachRow = 16384;
constexpr int kSixtyMilliseconds = 26;

// The values at which slices of about `rows` rows begin, but for the first.
std::vector<int64_t> find_cuts(Database& database, const std::string& column, int coarseness,
                               int64_t rows) {
  std::vector<int64_t> cuts;
  int64_t held = 0;
  database.stream(fmt::format("SELECT min({0}), count(*) FROM stored.kernels WHERE {0} IS NOT NULL "
                              "GROUP BY {0} >> {1} ORDER BY 1",
                              column, coarseness),
                  [&](const auto&, duckdb_data_chunk chunk) {
                    const IntegerColumn least(chunk, 0), count(chunk, 1);
                    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
                      if (held >= rows) cuts.push_back(least[row]);
                      held = (held >= rows ? 0 : held) + count[row];
                    }
                  });
  return cuts;
}

void for_each_slice(Database& database, const internal::QueryJob& job, const std::string& column,
                    int coarseness, const std::function<void()>& work) {
  const int64_t rows = static_cast<int64_t>(job.memory_bytes()) / kBytesForEachRow;
  int64_t kernels = 0;
  for (const v1::Session& session : job.sessions()) kernels += session.kernels();
  if (kernels <= rows) return work();

  const auto limit_to = [&](const std::string& condition) {
    database.execute(
        fmt::format("CREATE OR REPLACE MACRO in_{}_slice(x) AS {}", column, condition));
  };
  std::string lower = "x IS NOT NULL";
  for (const int64_t cut : find_cuts(database, column, coarseness, rows)) {
    limit_to(fmt::format("{} AND x < {}", lower, cut));
    work();
    lower = fmt::format("x >= {}", cut);
  }
  for (const std::string& rest : {lower, std::string("x IS NULL")}) {
    limit_to(rest);
    work();
  }
  limit_to("true");
}

void make_gpu_time(Database& database, const internal::QueryJob& job, const std::string& select) {
  GpuTime time;
  for_each_slice(database, job, "start_ns", kSixtyMilliseconds,
                 [&] { time.add(database, select); });
  database.execute(
      "CREATE TABLE main.gpu_time (host VARCHAR, rank BIGINT, device BIGINT, start_ns BIGINT,"
      "  end_ns BIGINT, idle_ns BIGINT, busy_ns BIGINT, kernels_ns BIGINT, compute_ns BIGINT,"
      "  communication_ns BIGINT, added_to_device_ns BIGINT)");
  Appender table(database, "main", "gpu_time");
  time.write(table);
}

void make_overlaps(Database& database, const internal::QueryJob& job, const std::string& select) {
  database.execute("CREATE TABLE main.stream_overlaps (work_key BIGINT, overlapped_ns BIGINT)");
  Appender table(database, "main", "stream_overlaps");
  Overlaps overlaps;
  for_each_slice(database, job, "start_ns", kSixtyMilliseconds,
                 [&] { overlaps.add(database, select, table); });
}

void make_step_extents(Database& database, const internal::QueryJob& job,
                       const std::string& select) {
  constexpr int kFourThousandCalls = 12;
  const char* verb = "CREATE TABLE step_extents AS ";
  for_each_slice(database, job, "correlation", kFourThousandCalls, [&] {
    database.execute(std::exchange(verb, "INSERT INTO step_extents ") + select);
  });
}

}  // namespace

bool make_sliced_table(Database& database, const internal::QueryJob& job,
                       const internal::Statement& statement) {
  if (statement.name() == "gpu_time") {
    make_gpu_time(database, job, statement.sql());
  } else if (statement.name() == "stream_overlaps") {
    make_overlaps(database, job, statement.sql());
  } else if (statement.name() == "range_tree") {
    make_range_tree(database, statement.sql());
  } else if (statement.name() == "step_extents") {
    make_step_extents(database, job, statement.sql());
  } else {
    return false;
  }
  return true;
}

}  // namespace kernwire::engine
