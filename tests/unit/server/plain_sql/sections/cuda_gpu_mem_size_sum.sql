WITH operations AS (
  SELECT nsys_copy_name(direction, source_kind, destination_kind, correlation) AS name, bytes
  FROM memcpys
  UNION ALL
  SELECT '[CUDA memset]', bytes FROM memsets
)
SELECT
  nsys_megabytes(sum(bytes)) AS "Total (MB)",
  count(*) AS "Count",
  nsys_megabytes(avg(bytes)) AS "Avg (MB)",
  nsys_megabytes(median(bytes)) AS "Med (MB)",
  nsys_megabytes(min(bytes)) AS "Min (MB)",
  nsys_megabytes(max(bytes)) AS "Max (MB)",
  nsys_megabytes(nsys_stddev(bytes)) AS "StdDev (MB)",
  name AS "Operation"
FROM operations
GROUP BY name
ORDER BY sum(bytes) DESC NULLS LAST, name
