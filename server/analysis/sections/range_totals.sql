-- answers: How long did the ranges of each name last?
-- manual: #totals-by-name
-- empty: no NVTX range or operator was recorded. `kernwire run --pytorch` adds them to a script
-- timeline: range, name, duration_ns=max_ns
-- uses: derived.label_times, stats_of
-- columns:
--   share      share     Time
--   total_ns   duration
--   count      count
--   mean_ns    duration
--   median_ns  duration
--   min_ns     duration
--   max_ns     duration
--   stddev_ns  duration  Std dev
--   name       name
--
-- Time by range name, with no tree and no GPU time, and so many times quicker than `ranges`. The share is the time in
-- which a range of that name was open on a thread, over the time in which any was.
SELECT open_ns / (SELECT nullif(sum(added_ns), 0) FROM derived.label_times) AS share, stats.*, label AS name
FROM (SELECT *, stats_of(count, recorded_total, recorded_mean, recorded_median, recorded_min, recorded_max, recorded_stddev) AS stats
      FROM derived.label_times)
ORDER BY stats.total_ns DESC NULLS LAST, label
