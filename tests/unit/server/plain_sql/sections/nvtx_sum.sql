WITH shown AS NOT MATERIALIZED (
  FROM ranges WHERE nsys_is_range(kind)
), ends AS (
  SELECT session, max(start_ns + coalesce(duration_ns, 0)) AS last_ns FROM shown GROUP BY session
), timed AS (
  SELECT nsys_range_name(domain, name) AS label, nsys_range_style(kind = 'nvtx' AND depth IS NULL) AS style,
         CASE WHEN unfinished THEN last_ns - start_ns ELSE duration_ns END AS range_ns
  FROM shown JOIN ends USING (session)
), totals AS (
  SELECT label, style, sum(range_ns) AS total, count(*) AS instances, nsys_times(range_ns) AS times
  FROM timed
  GROUP BY label, style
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
