-- uses: all_work, autograd_threads, range_names
CREATE TABLE sampled_stacks AS
WITH samples AS (
  SELECT s.*, rank FROM main.cpu_samples s LEFT JOIN main.processes USING (process)
  WHERE process IN (SELECT process FROM processes)
    AND coalesce(time_ns >= getvariable('from_ns'), true) AND coalesce(time_ns < getvariable('until_ns'), true)
    AND (getvariable('range') IS NULL OR EXISTS (
      FROM main.ranges r SEMI JOIN range_names USING (name)
      WHERE r.process = s.process AND time_ns >= r.start_ns AND time_ns < coalesce(r.start_ns + r.duration_ns, 1::BIGINT << 62)
        AND (r.thread = s.thread OR r.depth IS NULL OR (s.process, s.thread) IN (SELECT (process, thread) FROM autograd_threads))))
), work AS (
  SELECT p.process, w.start_ns, max(end_ns) OVER (PARTITION BY p.process ORDER BY w.start_ns) AS busy_until_ns,
         max(w.start_ns) OVER (PARTITION BY p.process) AS last_start_ns
  FROM (SELECT DISTINCT process, rank FROM samples) p
  JOIN all_work w ON w.process // 1000000 = p.process // 1000000 AND (p.rank IS NULL OR w.rank = p.rank)
  WHERE w.start_ns IS NOT NULL
)
SELECT s.process, stack, state, count(*) AS samples, sum(period_ns) AS cpu_ns,
       count(*) FILTER (time_ns < last_start_ns AND coalesce(time_ns >= busy_until_ns, true)) AS idle_samples
FROM samples s ASOF LEFT JOIN work w ON w.process = s.process AND time_ns >= w.start_ns
GROUP BY ALL
