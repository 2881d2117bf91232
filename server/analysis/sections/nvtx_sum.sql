-- title: nvtx_sum
-- answers: As in `nsys stats`: time by range
-- manual: nsys-reports.md
-- empty: no NVTX range or operator was recorded. `kernwire run --pytorch` adds them to a script
-- uses: derived.nsys_range_times, nsys_times_of
--
-- nsys's summary of ranges. One that never ended runs to the last time that any range shows.
WITH totals AS (
  SELECT nsys_range_name(domain, name) AS label, nsys_range_style(is_start_end) AS style, recorded_total AS total,
         count AS instances, nsys_times_of(recorded_mean, recorded_median, recorded_min, recorded_max, recorded_stddev) AS times
  FROM derived.nsys_range_times
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Instances",
  times.*,
  style AS "Style",
  label AS "Range"
FROM totals
ORDER BY total DESC NULLS LAST, label, style
