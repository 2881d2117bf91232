-- title: API calls
-- answers: Which CUDA calls took the host's time?
-- manual: #totals-by-name
-- empty: no API call was recorded
-- offered: 90
-- default: 90
-- timeline: longest, name
-- columns:
--   share      share     Time
--   total_ns   duration
--   count      count
--   mean_ns    duration
--   median_ns  duration
--   min_ns     duration
--   max_ns     duration
--   stddev_ns  duration  Std dev
--   wall_ns    duration
--   name       name
--
-- Host time by CUDA call. A driver call inside a runtime call counts under both names. `wall_ns` counts
-- once the time in which several threads were in the call, and is of the process that has most.
WITH unions AS (
  SELECT name, max(wall_ns) AS wall_ns
  FROM (SELECT name, process, sum(added_ns) AS wall_ns
        FROM (SELECT name, process, time_past(start_ns, start_ns + duration_ns, max(start_ns + duration_ns) OVER (
                       PARTITION BY process, hash(name) ORDER BY start_ns
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) AS added_ns
              FROM api_calls WHERE start_ns + duration_ns IS NOT NULL)
        GROUP BY ALL)
  GROUP BY name
)
SELECT share_of(stats.total_ns) AS share, stats.*, wall_ns, name
FROM (SELECT name, duration_stats(duration_ns) AS stats FROM api_calls GROUP BY name) LEFT JOIN unions USING (name)
ORDER BY stats.total_ns DESC NULLS LAST, name
