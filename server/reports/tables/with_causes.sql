-- Adds to each gap its cause, and where the host was. docs/reports.md has the definitions.
CREATE MACRO with_causes(source) AS TABLE
WITH judged AS (
  SELECT g.*,
    CASE
      WHEN kind = 'pause' THEN 'host_late'
      WHEN call_end_ns IS NULL THEN 'unknown'
      WHEN call_end_ns <= idle_from_ns THEN
        CASE WHEN awaits THEN 'stream_wait' WHEN gap_ns <= 30000 THEN 'latency' ELSE 'unknown' END
      -- Had the host not waited, its next launch would have been in time.
      WHEN b.end_ns >= idle_from_ns AND call_start_ns - b.end_ns <= greatest(50000, b.end_ns - b.start_ns)
        THEN 'sync'
      ELSE 'host_late'
    END AS cause,
    b.start_ns AS blocked_from_ns, b.thread AS blocked_thread, b.call AS blocked_call
  FROM (SELECT *, start_ns - gap_ns AS idle_from_ns FROM query_table(source) WHERE gap_ns > 0) g
  ASOF LEFT JOIN blocking_calls b ON b.process = g.process AND idle_from_ns >= b.start_ns
  LEFT JOIN awaiting_work a ON a.process = g.process AND a.correlation = g.correlation
), placed AS (
  SELECT *, if(cause = 'sync', blocked_thread, thread) AS host_thread,
    CASE cause
      WHEN 'sync' THEN blocked_from_ns
      WHEN 'host_late' THEN (idle_from_ns + least(call_end_ns, start_ns)) // 2
      ELSE call_start_ns
    END AS host_ns
  FROM judged
), calls AS (
  SELECT process, thread, start_ns, max(start_ns + duration_ns) AS end_ns, arg_max(name, duration_ns) AS name
  FROM main.api_calls
  -- Most calls are too short to explain a gap.
  WHERE duration_ns >= 50000
  GROUP BY ALL
)
SELECT g.* EXCLUDE (blocked_from_ns, blocked_thread, blocked_call, host_thread, host_ns),
       k.label AS host_range,
       CASE WHEN cause = 'sync' THEN blocked_call
            WHEN cause = 'host_late' AND c.end_ns >= host_ns THEN c.name END AS host_call
FROM placed g
ASOF LEFT JOIN host_ranges r ON r.process = g.process AND r.thread = host_thread AND 2 * host_ns >= r.tick
ASOF LEFT JOIN calls c ON c.process = g.process AND c.thread = host_thread AND host_ns >= c.start_ns
LEFT JOIN range_kinds k ON k.label_key = r.label_key
