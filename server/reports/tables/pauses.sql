-- For each GPU, the stretches between its first and last work in which its rank was not recorded.
CREATE TABLE pauses AS
WITH recorded AS (
  SELECT host, rank, start_ns AS end_ns,
         max(coalesce(start_ns + duration_ns, 1::BIGINT << 62)) OVER (
           PARTITION BY host, rank ORDER BY start_ns
           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS paused_ns
  FROM main.windows JOIN (SELECT process, host, rank FROM main.processes) USING (process)
), extents AS (
  SELECT host, rank, device, min(start_ns) AS first_ns, max(end_ns) AS last_ns FROM all_work GROUP BY ALL
)
SELECT e.host, e.rank, device, greatest(paused_ns, first_ns) AS start_ns, least(end_ns, last_ns) AS end_ns
FROM recorded r JOIN extents e ON e.host IS NOT DISTINCT FROM r.host AND e.rank IS NOT DISTINCT FROM r.rank
WHERE paused_ns < end_ns AND paused_ns < last_ns AND end_ns > first_ns
