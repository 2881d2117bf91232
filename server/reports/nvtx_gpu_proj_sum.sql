-- nsys's projection of ranges on to the GPU. Ranges are never joined to what they hold, which would
-- cost their number times their depth: each thread's events are sorted, and a range is a window
-- frame over them.
WITH shown AS NOT MATERIALIZED (
  SELECT session, process, thread, start_ns, duration_ns, depth, unfinished,
         nsys_range_name(domain, name) AS label, nsys_range_style(kind, depth) AS style
  FROM ranges WHERE nsys_is_range(kind) AND start_ns IS NOT NULL
), lanes AS MATERIALIZED (
  SELECT session, process, thread, row_number() OVER () AS lane,
         max(max(start_ns + coalesce(duration_ns, 0))) OVER (PARTITION BY session) AS last_ns
  FROM shown GROUP BY session, process, thread
), labels AS MATERIALIZED (
  SELECT label, style, row_number() OVER () AS label_id FROM shown GROUP BY label, style
), spans AS (
  SELECT lane, label_id, depth, start_ns AS at_ns,
         CASE WHEN unfinished THEN last_ns - start_ns ELSE duration_ns END AS range_ns
  FROM shown JOIN lanes USING (session, process, thread) JOIN labels USING (label, style)
  WHERE unfinished OR duration_ns IS NOT NULL
), edges AS (
  -- Unlike `depth`, a level counts the open ranges of every domain.
  SELECT lane, label_id, at_ns, range_ns,
         coalesce(sum(step) OVER (
           PARTITION BY lane ORDER BY at_ns, range_ns DESC NULLS FIRST, depth, label_id
           ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)::BIGINT AS level
  FROM (SELECT *, sign(range_ns) AS step FROM spans
        UNION ALL BY NAME
        SELECT lane, at_ns + range_ns AS at_ns, -1 AS step FROM spans WHERE range_ns > 0)
), levels AS (
  FROM edges WHERE label_id IS NOT NULL
), work AS (
  SELECT session, process, correlation, min(start_ns) AS first_ns, max(start_ns + duration_ns) AS end_ns
  FROM (SELECT session, process, correlation, start_ns, duration_ns FROM kernels
        UNION ALL SELECT session, process, correlation, start_ns, duration_ns FROM memcpys
        UNION ALL SELECT session, process, correlation, start_ns, duration_ns FROM memsets)
  WHERE start_ns IS NOT NULL AND duration_ns IS NOT NULL
  GROUP BY session, process, correlation
), launches AS (
  -- A call is placed by its middle, since coarse clocks put its ends on its neighbours' edges.
  SELECT lane, min(start_ns + coalesce(duration_ns, 0) // 2) AS at_ns, first_ns, end_ns
  FROM api_calls JOIN work USING (session, process, correlation) JOIN lanes USING (session, process, thread)
  WHERE start_ns IS NOT NULL
  GROUP BY lane, correlation, first_ns, end_ns
), projected AS (
  SELECT lane, label_id, at_ns, range_ns, level, count(first_ns) OVER inside AS operations,
         max(end_ns) OVER inside - min(first_ns) OVER inside AS projected_ns
  FROM (FROM levels UNION ALL BY NAME FROM launches)
  WINDOW inside AS (
    PARTITION BY lane ORDER BY at_ns RANGE BETWEEN CURRENT ROW AND coalesce(range_ns, 0) FOLLOWING)
  QUALIFY label_id IS NOT NULL AND operations > 0
), parents AS (
  -- Each range, sorted among those one level below it.
  SELECT label_id, range_ns, level - 1 AS own_level, operations, projected_ns,
         count(is_child) OVER (
           PARTITION BY lane, level ORDER BY at_ns
           RANGE BETWEEN CURRENT ROW AND greatest(range_ns - 1, 0) FOLLOWING) AS children
  FROM (SELECT * REPLACE (level + 1 AS level) FROM projected
        UNION ALL BY NAME
        SELECT lane, level, at_ns, true AS is_child FROM projected WHERE level > 0)
  QUALIFY label_id IS NOT NULL
), totals AS (
  SELECT label_id, sum(projected_ns) AS total, sum(range_ns) AS range_total, count(*) AS instances,
         nsys_times(projected_ns) AS times, sum(operations) AS operation_total,
         avg(own_level) AS mean_level, avg(children) AS mean_children
  FROM parents GROUP BY label_id
)
SELECT
  label AS "Range",
  style AS "Style",
  total AS "Total Proj Time (ns)",
  range_total AS "Total Range Time (ns)",
  instances AS "Range Instances",
  times."Avg (ns)" AS "Proj Avg (ns)",
  times."Med (ns)" AS "Proj Med (ns)",
  times."Min (ns)" AS "Proj Min (ns)",
  times."Max (ns)" AS "Proj Max (ns)",
  times."StdDev (ns)" AS "Proj StdDev (ns)",
  operation_total AS "Total GPU Ops",
  nsys_tenths(operation_total / instances) AS "Avg GPU Ops",
  nsys_tenths(mean_level) AS "Avg Range Lvl",
  nsys_tenths(mean_children) AS "Avg Num Child"
FROM totals JOIN labels USING (label_id)
ORDER BY total DESC, label, style
