-- Adds to each gap its cause, and where the host was. docs/reports.md has the definitions.
CREATE MACRO with_causes(source) AS TABLE
WITH RECURSIVE judged AS (
  SELECT g.*,
    CASE
      WHEN kind = 'pause' THEN 'host_late'
      WHEN call_end_ns IS NULL THEN 'unknown'
      WHEN call_end_ns <= idle_from_ns THEN
        CASE WHEN awaits THEN 'stream_wait' WHEN gap_ns <= 30000 THEN 'latency' ELSE 'queued' END
      -- Had the host not waited, its next launch would have been in time.
      WHEN b.end_ns >= idle_from_ns AND call_start_ns - b.end_ns <= greatest(50000, b.end_ns - b.start_ns)
        THEN 'sync'
      ELSE 'host_late'
    END AS cause,
    if(cause = 'sync', b.call, NULL) AS blocking_call, if(cause = 'sync', b.thread, g.thread) AS host_thread,
    -- The host's time that is to blame.
    CASE cause WHEN 'sync' THEN b.start_ns WHEN 'host_late' THEN idle_from_ns ELSE call_start_ns END AS from_ns,
    if(cause = 'host_late', least(call_end_ns, g.start_ns), from_ns) AS to_ns
  FROM (SELECT *, start_ns - gap_ns AS idle_from_ns FROM query_table(source) WHERE gap_ns > 0) g
  ASOF LEFT JOIN blocking_calls b ON b.process = g.process AND idle_from_ns >= b.start_ns
  LEFT JOIN awaiting_work a ON a.process = g.process AND a.correlation = g.correlation
), calls AS (
  SELECT process, thread, start_ns, max(start_ns + duration_ns) AS end_ns, arg_max(name, duration_ns) AS name
  FROM main.api_calls
  -- Most calls are too short to explain a gap.
  WHERE duration_ns >= 50000
  GROUP BY ALL
), placed AS MATERIALIZED (
  -- Whatever takes half of that time is open in the middle of it.
  SELECT g.process, host, rank, device, stream, in_graph, idle_from_ns, gap_ns, cause, from_ns, to_ns, stack,
         row_number() OVER () AS id,
         if(cause = 'host_late' AND 2 * (least(c.end_ns, to_ns) - greatest(c.start_ns, from_ns)) >= to_ns - from_ns
            AND c.name IS NOT NULL, c.name, blocking_call) AS host_call
  FROM judged g
  ASOF LEFT JOIN host_ranges r ON r.process = g.process AND r.thread = host_thread AND from_ns + to_ns >= r.tick
  ASOF LEFT JOIN calls c ON c.process = g.process AND c.thread = host_thread AND (from_ns + to_ns) // 2 >= c.start_ns
), climb AS (
  SELECT id, from_ns, to_ns, stack, NULL::UBIGINT AS label_key, false AS found, 0 AS levels FROM placed
  UNION ALL
  SELECT id, from_ns, to_ns, parent, s.label_key,
         least(closes, 2 * to_ns) - greatest(opens, 2 * from_ns) >= to_ns - from_ns, levels + 1
  FROM climb JOIN stacks s USING (stack)
  WHERE NOT found AND levels < 64
)
SELECT placed.* EXCLUDE (id, from_ns, to_ns, stack), label AS host_range
FROM placed LEFT JOIN (SELECT id, label_key FROM climb WHERE found) USING (id) LEFT JOIN range_kinds USING (label_key)
