-- answers: Which kernels took the time?
-- manual: #totals-by-name
-- empty: no kernel was recorded
-- offered: 10
-- default: 70
-- glance: 5
-- glance_if: overview_has_timeline OR NOT overview_has_counters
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
--   label      name      Kernel
--
-- Time by kernel name. What a kernel overlaps of those before it on its stream is only in `overlapped_ns`.
SELECT share_of(stats.total_ns) AS share, stats.*, labelled(name, short_name) AS label, short_name, name, overlapped_ns
FROM (SELECT name_id, duration_stats(duration_ns - coalesce(overlapped_ns, 0)) AS stats,
             coalesce(sum(overlapped_ns), 0) AS overlapped_ns
      FROM kernel_durations LEFT JOIN stream_overlaps USING (work_key) GROUP BY name_id)
JOIN numbered_names USING (name_id)
ORDER BY stats.total_ns DESC NULLS LAST, name
