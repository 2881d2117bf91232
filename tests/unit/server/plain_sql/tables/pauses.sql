-- For each GPU, the stretches between its first and last work in which its rank was not recorded. If the first
-- kernel after one had to queue, the GPU was still busy with unrecorded work, and the pause lasts until then.
-- uses: all_work
CREATE TABLE pauses AS
WITH recorded AS (
  SELECT host, rank, start_ns AS end_ns,
         max(coalesce(start_ns + duration_ns, 1::BIGINT << 62)) OVER (
           PARTITION BY host, rank ORDER BY start_ns
           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS paused_ns
  FROM main.windows JOIN (SELECT process, host, rank FROM main.processes) USING (process)
), breaks AS MATERIALIZED (
  FROM recorded WHERE paused_ns < end_ns
), moments AS MATERIALIZED (
  -- Work is summed up by the millisecond, so that a large session is not sorted.
  SELECT w.host, w.rank, device, kind IN ('compute', 'communication') AS is_kernel,
         min(start_ns) AS first_ns, max(start_ns) AS latest_ns, max(w.end_ns) AS last_ns,
         arg_min(process, start_ns) AS process, arg_min_null(correlation, start_ns) AS correlation
  FROM all_work w SEMI JOIN breaks b ON b.host IS NOT DISTINCT FROM w.host AND b.rank IS NOT DISTINCT FROM w.rank
  WHERE w.end_ns IS NOT NULL
  GROUP BY w.host, w.rank, device, is_kernel, start_ns >> 20
), extents AS (
  SELECT host, rank, device, min(first_ns) AS first_ns, max(last_ns) AS last_ns FROM moments GROUP BY ALL
), resumed AS MATERIALIZED (
  SELECT p.*, m.first_ns AS next_ns, process, correlation,
         lead(p.start_ns) OVER (PARTITION BY p.host, p.rank, p.device ORDER BY p.start_ns) AS next_pause_ns
  FROM (SELECT e.host, e.rank, device, greatest(paused_ns, first_ns) AS start_ns, least(end_ns, last_ns) AS end_ns
        FROM breaks b JOIN extents e ON e.host IS NOT DISTINCT FROM b.host AND e.rank IS NOT DISTINCT FROM b.rank
        WHERE paused_ns < last_ns AND end_ns > first_ns) p
  ASOF LEFT JOIN (FROM moments WHERE is_kernel) m
    ON m.host IS NOT DISTINCT FROM p.host AND m.rank IS NOT DISTINCT FROM p.rank
    AND m.device IS NOT DISTINCT FROM p.device AND p.end_ns <= m.latest_ns
), launches AS (
  SELECT process, correlation, max(c.start_ns + duration_ns) AS launched_ns
  FROM main.api_calls c SEMI JOIN resumed USING (process, correlation) GROUP BY ALL
)
SELECT host, rank, device, start_ns,
       if(next_ns > end_ns AND next_ns - launched_ns > 30000, least(next_ns, next_pause_ns), end_ns) AS end_ns
FROM resumed LEFT JOIN launches USING (process, correlation)
