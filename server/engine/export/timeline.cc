#include <fmt/format.h>

#include "server/engine/export/forms.h"
#include "server/engine/export/slices.h"

namespace kernwire::engine {
namespace {

// What encloses comes before what it holds, and a call before the work that it launches.
constexpr std::string_view kEvents = R"(
WITH launched AS (
  SELECT correlation, count(*) AS launches FROM {work}
  WHERE process = {process} AND {correlations} AND start_ns IS NOT NULL GROUP BY correlation),
totals AS (
  SELECT device, start_ns, nth,
         max(bytes) FILTER (metric = 'allocator_allocated_bytes') AS held_bytes,
         max(bytes) FILTER (metric = 'allocator_reserved_bytes') AS reserved_bytes,
         max(bytes) FILTER (metric = 'allocator_refused_bytes') AS refused_bytes
  FROM (SELECT *, try_cast(value AS BIGINT) AS bytes,
               row_number() OVER (PARTITION BY device, start_ns, metric ORDER BY value) AS nth
        FROM (SELECT * RENAME (time_ns AS start_ns), NULL::BIGINT AS correlation FROM samples)
        WHERE {chosen} AND starts_with(metric, 'allocator_'))
  GROUP BY ALL)
SELECT * EXCLUDE (session, process, host, rank, short_name, mangled_name, layer) FROM (
  SELECT 'kernel' AS type, 2 AS layer, * FROM kernels WHERE {chosen}
  UNION ALL BY NAME SELECT 'memcpy' AS type, 2 AS layer, * FROM memcpys WHERE {chosen}
  UNION ALL BY NAME SELECT 'memset' AS type, 2 AS layer, * FROM memsets WHERE {chosen}
  UNION ALL BY NAME SELECT 'sync' AS type, 2 AS layer, * FROM syncs WHERE {chosen}
  UNION ALL BY NAME SELECT 'range' AS type, 0 AS layer, *
    FROM (SELECT *, NULL::BIGINT AS correlation FROM ranges) WHERE {chosen}
  UNION ALL BY NAME SELECT 'api_call' AS type, 1 AS layer, *
    FROM (FROM api_calls WHERE {chosen}) LEFT JOIN launched USING (correlation)
  UNION ALL BY NAME SELECT 'mark' AS type, 1 AS layer, *
    FROM (FROM (SELECT * RENAME (time_ns AS start_ns), NULL::BIGINT AS correlation FROM marks)
          WHERE {chosen})
    LEFT JOIN (SELECT DISTINCT ON (start_ns) '[OutOfMemory]' AS name, start_ns, device,
                      refused_bytes AS bytes, held_bytes, reserved_bytes
               FROM totals WHERE refused_bytes IS NOT NULL) USING (name, start_ns)
  UNION ALL BY NAME SELECT 'allocation' AS type, 1 AS layer, '[memory]' AS name, start_ns, device,
      address, if(operation = 'free', -bytes, bytes) AS bytes, held_bytes, reserved_bytes
    FROM (SELECT *, row_number() OVER (PARTITION BY device, start_ns) AS nth
          FROM (SELECT * RENAME (time_ns AS start_ns) FROM allocations)
          WHERE {chosen} AND {is_pytorch})
    LEFT JOIN totals USING (device, start_ns, nth))
ORDER BY start_ns, layer = 2, unfinished DESC, duration_ns DESC, layer, depth)";

}  // namespace

void send_timeline(Selection& selection, const ExportSink& emit) {
  Database& database = selection.database();
  send_columns(database, "clock",
               "SELECT started_at_ns, (SELECT min(start_ns) FROM " + timed_rows_sql() +
                   ") AS earliest_ns FROM snapshot.sessions",
               emit);
  for (const std::string table : {"processes", "devices", "threads", "streams"})
    send_columns(database, table, "FROM " + table, emit);
  for_each_process(selection, emit, [&](int64_t process) {
    const std::string rows = fmt::format("(FROM {} WHERE process = {})", timed_rows_sql(), process);
    for_each_slice(selection, rows, [&](const Slice& slice) {
      send_columns(
          database, "events",
          fmt::format(kEvents, fmt::arg("work", gpu_work_sql()), fmt::arg("process", process),
                      fmt::arg("is_pytorch", kIsPyTorchTrace),
                      fmt::arg("correlations", slice.correlations),
                      fmt::arg("chosen", fmt::format("process = {} AND {}", process, slice.times))),
          emit);
    });
  });
}

}  // namespace kernwire::engine
