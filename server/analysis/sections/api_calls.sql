-- title: API calls
-- answers: Which CUDA calls took the host's time?
-- manual: #totals-by-name
-- empty: no API call was recorded
-- offered: 90
-- default: 90
-- timeline: api, name
-- uses: derived.call_times, stats_of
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
SELECT share_of(stats.total_ns) AS share, stats.*, wall_ns, name
FROM (SELECT name, stats_of(count, recorded_total, recorded_mean, recorded_median, recorded_min, recorded_max, recorded_stddev) AS stats
      FROM derived.call_times)
LEFT JOIN (SELECT name, max(wall_ns) AS wall_ns FROM derived.call_walls GROUP BY name) USING (name)
ORDER BY stats.total_ns DESC NULLS LAST, name
