-- Time that is not the program's to answer for: the profiler's own work, and migrations of unified memory that
-- are not recorded as copies.
-- uses: derived.range_census
WITH spans AS (
  SELECT session, process, start_ns, duration_ns, name, 'overhead' AS kind FROM derived.overhead_ranges
  UNION ALL
  SELECT session, process, time_ns, try_cast(value AS BIGINT), split_part(metric, '_ns:', 2), split_part(metric, '_ns:', 1)
  FROM main.samples WHERE starts_with(metric, 'overhead_ns:') OR starts_with(metric, 'migration_ns:')
), edges AS (
  SELECT session, process, start_ns + if(sign = 1, 0, duration_ns) AS time_ns,
         sum(if(kind = 'overhead', sign, 0)) AS overheads, sum(if(kind = 'migration', sign, 0)) AS migrations
  FROM spans, (VALUES (1), (-1)) AS signs(sign)
  -- CUPTI also calls these overhead, but the program has them without a profiler too.
  WHERE NOT regexp_matches(coalesce(name, ''), '(?i)compiler|loading|command buffer')
    AND start_ns IS NOT NULL AND duration_ns BETWEEN 1 AND 1e18
  GROUP BY ALL
)
SELECT session, process,
       CASE WHEN sum(overheads) OVER in_order > 0 THEN 'profiler' WHEN sum(migrations) OVER in_order > 0 THEN 'migration' END
         AS excuse,
       time_ns, lead(time_ns) OVER in_order - 1, NULL::BIGINT
FROM edges WINDOW in_order AS (PARTITION BY process ORDER BY time_ns)
QUALIFY excuse IS NOT NULL
