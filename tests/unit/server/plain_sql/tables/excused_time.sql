-- Time that is not the program's to answer for: the profiler's own work, and migrations of unified memory that
-- are not recorded as copies. Each row begins a stretch of one `excuse`, or of none, and has the sums before it.
CREATE TABLE excused_time AS
WITH spans AS (
  SELECT process, start_ns, duration_ns, name, kind FROM main.ranges WHERE kind = 'overhead'
  UNION ALL
  SELECT process, time_ns, try_cast(value AS BIGINT), split_part(metric, '_ns:', 2), split_part(metric, '_ns:', 1)
  FROM main.samples WHERE starts_with(metric, 'overhead_ns:') OR starts_with(metric, 'migration_ns:')
), edges AS (
  SELECT process, start_ns + if(sign = 1, 0, duration_ns) AS time_ns,
         sum(if(kind = 'overhead', sign, 0)) AS overheads, sum(if(kind = 'migration', sign, 0)) AS migrations
  FROM spans, (VALUES (1), (-1)) AS signs(sign)
  -- CUPTI also calls these overhead, but the program has them without a profiler too.
  WHERE NOT regexp_matches(coalesce(name, ''), '(?i)compiler|loading|command buffer')
    AND start_ns IS NOT NULL AND duration_ns BETWEEN 1 AND 1e18
  GROUP BY ALL
), stretches AS (
  SELECT process, time_ns, time_ns - lag(time_ns) OVER in_order AS length_ns,
         CASE WHEN sum(overheads) OVER in_order > 0 THEN 'profiler' WHEN sum(migrations) OVER in_order > 0 THEN 'migration' END
           AS excuse
  FROM edges WINDOW in_order AS (PARTITION BY process ORDER BY time_ns)
)
SELECT process, time_ns, excuse,
       (sum(if(previous = 'profiler', length_ns, 0)) OVER in_order)::BIGINT AS profiler_ns,
       (sum(if(previous = 'migration', length_ns, 0)) OVER in_order)::BIGINT AS migration_ns
FROM (SELECT *, lag(excuse) OVER (PARTITION BY process ORDER BY time_ns) AS previous FROM stretches)
WINDOW in_order AS (PARTITION BY process ORDER BY time_ns)
