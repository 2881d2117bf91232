-- uses: range_label, time_past
WITH covered AS (
  SELECT label, duration_ns,
         if(end_ns IS NULL, duration_ns, time_past(start_ns, end_ns, max(end_ns) OVER earlier_of_name)) AS open_ns,
         if(end_ns IS NULL, duration_ns, time_past(start_ns, end_ns, max(end_ns) OVER earlier)) AS added_ns
  FROM (SELECT *, range_label(name) AS label, start_ns + duration_ns AS end_ns FROM ranges)
  WINDOW earlier AS (PARTITION BY process, thread ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
         earlier_of_name AS (PARTITION BY process, thread, label ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT open_ns / (SELECT nullif(sum(added_ns), 0) FROM covered) AS share, stats.*, label AS name
FROM (SELECT label, sum(open_ns) AS open_ns, duration_stats(duration_ns) AS stats FROM covered GROUP BY label)
