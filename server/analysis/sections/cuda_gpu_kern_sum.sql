-- title: cuda_gpu_kern_sum
-- answers: As in `nsys stats`: time by kernel
-- manual: nsys-reports.md
-- empty: no kernel was recorded
WITH totals AS (
  SELECT name_id, sum(duration_ns) AS total, count(*) AS instances, nsys_times(duration_ns) AS times
  FROM kernel_durations
  GROUP BY name_id
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Instances",
  times.*,
  name AS "Name"
FROM totals JOIN numbered_names USING (name_id)
ORDER BY total DESC NULLS LAST, name
