-- title: cuda_gpu_mem_time_sum
-- answers: As in `nsys stats`: time by kind of copy
-- manual: nsys-reports.md
-- empty: no copy or memset was recorded
-- uses: nsys_times_of, nsys_transfers
WITH totals AS (
  SELECT name, recorded_total AS total, count AS instances,
         nsys_times_of(recorded_mean, recorded_median, recorded_min, recorded_max, recorded_stddev) AS times
  FROM nsys_transfers
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Count",
  times.*,
  name AS "Operation"
FROM totals
ORDER BY total DESC NULLS LAST, name
