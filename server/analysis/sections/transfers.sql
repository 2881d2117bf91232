-- answers: What was copied, and how fast?
-- manual: #totals-by-name
-- empty: no copy or memset was recorded
-- offered: 80
-- default: 80
-- timeline: transfer, direction, source_kind, destination_kind
-- uses: derived.transfer_times, stats_of
-- columns:
--   share             share      Time
--   total_ns          duration
--   count             count
--   mean_ns           duration
--   median_ns         duration
--   min_ns            duration
--   max_ns            duration
--   stddev_ns         duration   Std dev
--   bytes             bytes
--   bytes_per_second  bandwidth  Bandwidth
--   direction         name
--   source_kind       text       From
--   destination_kind  text       To
--
-- Copies by direction and kind of memory, and memsets. The bandwidth is of those with a size and a time.
-- A graph's copy that was reported twice counts once, and `repeats` counts the extra records.
SELECT share_of(stats.total_ns) AS share, stats.*, bytes,
       try_cast(1e9 * timed_bytes / nullif(sized_ns, 0) AS BIGINT) AS bytes_per_second,
       direction, source_kind, destination_kind, repeats
FROM (SELECT *, stats_of(count, counted_total, counted_mean, counted_median, counted_min, counted_max, counted_stddev) AS stats
      FROM derived.transfer_times)
ORDER BY stats.total_ns DESC NULLS LAST, direction, source_kind, destination_kind
