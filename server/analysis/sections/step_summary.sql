-- answers: How long is an iteration in each process?
-- manual: #steps
-- empty: no range looks like an iteration. Name the range or kernel that marks one with `--step`, or record
--   with `kernwire run --pytorch`
-- default: 50
-- glance: all
-- glance_if: overview_has_timeline
-- worst: median_ns DESC, max_ns DESC
-- keeps: The processes with the longest median
-- timeline: rank
-- uses: judged_steps
-- columns:
--   rank       id
--   process    id
--   count      count
--   mean_ns    duration
--   median_ns  duration
--   min_ns     duration
--   max_ns     duration
--   stddev_ns  duration  Std dev
--   outliers   count
--   marker     text
--   name       name
SELECT rank, process, stats.* EXCLUDE (total_ns), outliers, marker, name
FROM (SELECT rank, process, duration_stats(duration_ns) AS stats, count(*) FILTER (outlier) AS outliers,
             min(marker) AS marker, min(label) AS name
      FROM judged_steps GROUP BY rank, process)
ORDER BY rank, process
