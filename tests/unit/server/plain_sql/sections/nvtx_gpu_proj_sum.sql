-- uses: sampled_processes
WITH shown AS NOT MATERIALIZED (
  SELECT session, process, thread, start_ns, duration_ns, depth, unfinished,
         nsys_range_name(domain, name) AS label, nsys_range_style(kind = 'nvtx' AND depth IS NULL) AS style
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
), levels AS MATERIALIZED (
  SELECT *, row_number() OVER () AS range_id,
         1::BIGINT << least(3 * ceil(log2(range_ns + 2) / 3), 62)::BIGINT AS width
  FROM edges WHERE label_id IS NOT NULL
), work AS (
  SELECT session, process, correlation, min(start_ns) AS first_ns, max(start_ns + duration_ns) AS end_ns
  FROM (SELECT session, process, correlation, start_ns, duration_ns FROM kernels
        UNION ALL SELECT session, process, correlation, start_ns, duration_ns FROM memcpys
        UNION ALL SELECT session, process, correlation, start_ns, duration_ns FROM memsets)
  ANTI JOIN sampled_processes USING (session, process)
  WHERE start_ns IS NOT NULL AND duration_ns IS NOT NULL
  GROUP BY session, process, correlation
), launches AS (
  SELECT lane, min(start_ns) AS call_ns, max(start_ns + coalesce(duration_ns, 0)) AS return_ns, first_ns, end_ns
  FROM api_calls JOIN work USING (session, process, correlation) JOIN lanes USING (session, process, thread)
  WHERE start_ns IS NOT NULL
  GROUP BY lane, correlation, first_ns, end_ns
), range_cells AS (
  SELECT range_id, lane, at_ns, at_ns + range_ns AS until_ns, width,
         unnest(generate_series(at_ns // width, (at_ns + range_ns) // width)) AS cell
  FROM levels
), launch_cells AS (
  SELECT *, call_ns // width AS cell FROM launches JOIN (SELECT DISTINCT lane, width FROM levels) USING (lane)
), projected AS MATERIALIZED (
  SELECT lane, label_id, at_ns, range_ns, level, operations, projected_ns
  FROM (SELECT range_id, count(*) AS operations, max(end_ns) - min(first_ns) AS projected_ns
        FROM launch_cells JOIN range_cells USING (lane, width, cell)
        WHERE call_ns >= at_ns AND return_ns <= until_ns
        GROUP BY range_id)
  JOIN levels USING (range_id)
), children AS (
  SELECT parent.label_id, count(*) AS child_total
  FROM projected child
  ASOF JOIN projected parent
    ON child.lane = parent.lane AND child.level - 1 = parent.level AND child.at_ns >= parent.at_ns
  WHERE child.at_ns <= parent.at_ns + parent.range_ns
  GROUP BY parent.label_id
), totals AS (
  SELECT label_id, sum(projected_ns) AS total, sum(range_ns) AS range_total, count(*) AS instances,
         nsys_times(projected_ns) AS times, sum(operations) AS operation_total, avg(level) AS mean_level
  FROM projected GROUP BY label_id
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
  nsys_tenths(coalesce(child_total, 0) / instances) AS "Avg Num Child"
FROM totals JOIN labels USING (label_id) LEFT JOIN children USING (label_id)
ORDER BY total DESC, label, style
