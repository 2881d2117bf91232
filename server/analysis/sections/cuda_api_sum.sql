-- title: cuda_api_sum
-- answers: As in `nsys stats`: time by CUDA call
-- manual: nsys-reports.md
-- empty: no API call was recorded
-- uses: backtrace_calls, derived.call_times, nsys_times_of
WITH totals AS (
  SELECT name, recorded_total AS total, count AS instances,
         nsys_times_of(recorded_mean, recorded_median, recorded_min, recorded_max, recorded_stddev) AS times
  FROM derived.call_times
  UNION ALL
  SELECT name, sum(duration_ns), count(*), nsys_times(duration_ns) FROM backtrace_calls GROUP BY name
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Num Calls",
  times.*,
  name AS "Name"
FROM totals
ORDER BY total DESC NULLS LAST, name
