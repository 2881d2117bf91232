-- answers: Which kernels took the time?
-- manual: #totals-by-name
-- empty: no kernel was traced
-- offered: 10
-- default: 70
-- glance: 5
-- glance_if: overview_has_timeline OR NOT overview_has_counters
-- timeline: kernel, name
-- uses: derived.kernel_times, labelled, stats_of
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
FROM (SELECT *, stats_of(count, counted_total, counted_mean, counted_median, counted_min, counted_max, counted_stddev) AS stats
      FROM derived.kernel_times)
ORDER BY stats.total_ns DESC NULLS LAST, name
