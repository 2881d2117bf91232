-- uses: time_past
WITH unions AS (
  SELECT name, max(wall_ns) AS wall_ns
  FROM (SELECT name, process, sum(added_ns) AS wall_ns
        FROM (SELECT name, process, time_past(start_ns, start_ns + duration_ns, max(start_ns + duration_ns) OVER (
                       PARTITION BY process, hash(name) ORDER BY start_ns
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) AS added_ns
              FROM api_calls WHERE start_ns + duration_ns IS NOT NULL)
        GROUP BY ALL)
  GROUP BY name
)
SELECT share_of(stats.total_ns) AS share, stats.*, wall_ns, name
FROM (SELECT name, duration_stats(duration_ns) AS stats FROM api_calls GROUP BY name) LEFT JOIN unions USING (name)
ORDER BY stats.total_ns DESC NULLS LAST, name
