-- title: cuda_gpu_kern_sum
-- answers: As in `nsys stats`: time by kernel
-- manual: nsys-reports.md
-- empty: no kernel was traced
-- uses: derived.kernel_times, nsys_times_of
WITH totals AS (
  SELECT name, recorded_total AS total, count AS instances,
         nsys_times_of(recorded_mean, recorded_median, recorded_min, recorded_max, recorded_stddev) AS times
  FROM derived.kernel_times
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Instances",
  times.*,
  name AS "Name"
FROM totals
ORDER BY total DESC NULLS LAST, name
