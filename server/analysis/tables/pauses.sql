-- For each GPU, the stretches between its first and last work in which its rank was not recorded. If the first
-- kernel after one had to queue, the GPU was still busy with unrecorded work, and the pause lasts until then.
-- uses: all_extents, breaks, derived.resuming_kernels
CREATE TABLE pauses AS
WITH resumed AS MATERIALIZED (
  SELECT p.*, k.start_ns AS next_ns, process, correlation,
         lead(p.start_ns) OVER (PARTITION BY p.host, p.rank, p.device ORDER BY p.start_ns) AS next_pause_ns
  FROM (SELECT e.host, e.rank, device, greatest(paused_ns, e.start_ns) AS start_ns, least(b.end_ns, e.end_ns) AS end_ns
        FROM breaks b JOIN all_extents e ON e.host IS NOT DISTINCT FROM b.host AND e.rank IS NOT DISTINCT FROM b.rank
        WHERE paused_ns < e.end_ns AND b.end_ns > e.start_ns) p
  ASOF LEFT JOIN derived.resuming_kernels k
    ON k.host IS NOT DISTINCT FROM p.host AND k.rank IS NOT DISTINCT FROM p.rank
    AND k.device IS NOT DISTINCT FROM p.device AND p.end_ns <= k.start_ns
), launches AS (
  SELECT process, correlation, max(c.start_ns + duration_ns) AS launched_ns
  FROM main.api_calls c SEMI JOIN resumed USING (process, correlation) GROUP BY ALL
)
SELECT host, rank, device, start_ns,
       if(next_ns > end_ns AND next_ns - launched_ns > 30000, least(next_ns, next_pause_ns), end_ns) AS end_ns
FROM resumed LEFT JOIN launches USING (process, correlation)
