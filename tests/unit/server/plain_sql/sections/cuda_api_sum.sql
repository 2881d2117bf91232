-- uses: backtrace_calls
WITH calls AS (
  SELECT name, duration_ns, false AS is_backtrace FROM api_calls
  UNION ALL
  SELECT name, duration_ns, true FROM backtrace_calls
), totals AS (
  SELECT name, sum(duration_ns) AS total, count(*) AS instances, nsys_times(duration_ns) AS times
  FROM calls
  GROUP BY name, is_backtrace
)
SELECT
  nsys_percent(total) AS "Time (%)",
  total AS "Total Time (ns)",
  instances AS "Num Calls",
  times.*,
  name AS "Name"
FROM totals
ORDER BY total DESC NULLS LAST, name
