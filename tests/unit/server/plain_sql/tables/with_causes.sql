-- The parts of each gap, with their causes and where the host was. `latency_ns` is the latency that followed a
-- late launch: it has a row of its own, but a host that was ahead would have hidden it too.
-- uses: excused_time, gap_parts, host_ranges, range_kinds
CREATE MACRO with_causes(source) AS TABLE
WITH RECURSIVE parts AS MATERIALIZED (
  SELECT *, row_number() OVER () AS id FROM gap_parts(source)
), excused AS MATERIALIZED (
  SELECT id,
         sum(sign * (profiler_ns + if(excuse = 'profiler', edge_ns - time_ns, 0)))::BIGINT AS profiler_ns,
         sum(sign * (migration_ns + if(excuse = 'migration', edge_ns - time_ns, 0)))::BIGINT AS migration_ns
  FROM (SELECT id, process, sign, if(sign = 1, part_to_ns, part_from_ns) AS edge_ns
        FROM parts, (VALUES (1), (-1)) AS signs(sign)
        WHERE process IN (SELECT process FROM excused_time) AND cause NOT IN ('latency', 'stream_wait')) p
  ASOF JOIN excused_time e ON e.process = p.process AND edge_ns >= time_ns
  GROUP BY id
), calls AS (
  SELECT process, thread, start_ns, max(start_ns + duration_ns) AS end_ns, arg_max(name, duration_ns) AS name
  FROM main.api_calls
  -- Most calls are too short to explain a gap.
  WHERE duration_ns >= 50000
  GROUP BY ALL
), placed AS MATERIALIZED (
  -- Whatever takes half of that time is open in the middle of it.
  SELECT g.* EXCLUDE (host_thread, blocking_call), stack,
         if(cause = 'host_late' AND 2 * (least(c.end_ns, to_ns) - greatest(c.start_ns, from_ns)) >= to_ns - from_ns
            AND c.name IS NOT NULL, c.name, blocking_call) AS host_call
  FROM parts g
  ASOF LEFT JOIN host_ranges r ON r.process = g.process AND r.thread = host_thread AND from_ns + to_ns >= r.tick
  ASOF LEFT JOIN calls c ON c.process = g.process AND c.thread = host_thread AND (from_ns + to_ns) // 2 >= c.start_ns
), climb AS (
  SELECT id, from_ns, to_ns, stack, NULL::UBIGINT AS label_key, false AS found, 0 AS levels FROM placed
  UNION ALL
  SELECT id, from_ns, to_ns, parent, s.label_key,
         least(closes, 2 * to_ns) - greatest(opens, 2 * from_ns) >= to_ns - from_ns, levels + 1
  FROM climb JOIN range_stacks s USING (stack)
  WHERE NOT found AND levels < 64
)
SELECT process, host, rank, device, stream, in_graph, part_from_ns AS idle_from_ns,
       part_to_ns - part_from_ns - coalesce(profiler_ns + migration_ns, 0) AS gap_ns, latency_ns, cause, host_call,
       label AS host_range, blocked_ns, is_loading, lacks_work, launch_stack, launch_thread
FROM placed LEFT JOIN excused USING (id)
LEFT JOIN (SELECT id, label_key FROM climb WHERE found) USING (id) LEFT JOIN range_kinds USING (label_key)
WHERE gap_ns > 0
UNION ALL
SELECT process, host, rank, device, stream, in_graph, part_from_ns,
       if(excuse = 'profiler', profiler_ns, migration_ns) AS excused_ns, 0, excuse, NULL, NULL, NULL, false, false, NULL, NULL
FROM parts JOIN excused USING (id), (VALUES ('profiler'), ('migration')) AS excuses(excuse)
WHERE excused_ns > 0
