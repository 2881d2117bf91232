WITH totals AS (
  SELECT name, sum(duration_ns) AS total, count(*) AS instances, nsys_times(duration_ns) AS times FROM kernels GROUP BY name
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Instances",
  times.*,
  name AS "Name"
FROM totals
ORDER BY total DESC NULLS LAST, name
