WITH operations AS (
  SELECT nsys_copy_name(direction, source_kind, destination_kind, correlation) AS name, duration_ns
  FROM memcpys
  UNION ALL
  SELECT '[CUDA memset]', duration_ns FROM memsets
), totals AS (
  SELECT name, sum(duration_ns) AS total, count(*) AS instances, nsys_times(duration_ns) AS times
  FROM operations
  GROUP BY name
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Count",
  times.*,
  name AS "Operation"
FROM totals
ORDER BY total DESC NULLS LAST, name
