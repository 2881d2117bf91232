-- How much memory grew from the end of each step to the end of the next. `seen_bytes` and `seen_blocks` are what was
-- allocated less what was freed, and `bytes` is the allocator's own total, where a trace has it. PyTorch misses
-- frees of host memory on other threads, so pageable memory is left out.
-- uses: resumptions, step_marks
CREATE TABLE memory_growth AS
WITH marks AS MATERIALIZED (
  SELECT s.process, step, start_ns, start_ns + host_ns AS end_ns, resumed_ns
  FROM step_marks s ASOF LEFT JOIN resumptions r ON r.process = s.process AND s.start_ns >= r.resumed_ns
), events AS (
  SELECT process, device, memory_kind, time_ns, if(operation = 'free', -1, 1) AS sign, bytes, NULL::BIGINT AS held
  FROM main.allocations WHERE memory_kind != 'pageable'
  UNION ALL
  SELECT process, device, 'device', time_ns, NULL, NULL, try_cast(value AS BIGINT)
  FROM main.samples WHERE metric = 'allocator_allocated_bytes'
), changes AS MATERIALIZED (
  SELECT e.process, device, memory_kind, step, sum(sign * bytes) AS seen_bytes, sum(sign) AS seen_blocks,
         bool_or(sign IS NOT NULL AND coalesce(bytes, 0) = 0) AS lacks_sizes, arg_max(held, (time_ns, -held)) AS held
  FROM events e ASOF JOIN marks m ON m.process = e.process AND e.time_ns < m.end_ns
  GROUP BY ALL
), pools AS (
  SELECT process, device, memory_kind, count(held) > 0 AS is_stated
  FROM changes
  WHERE device IS NULL OR getvariable('devices') IS NULL OR list_contains(getvariable('devices')::BIGINT[], device)
  GROUP BY ALL HAVING is_stated OR NOT bool_or(lacks_sizes)
), ends AS (
  SELECT p.*, m.step, start_ns, coalesce(seen_bytes, 0) AS seen_bytes, coalesce(seen_blocks, 0) AS seen_blocks,
         last_value(held IGNORE NULLS) OVER in_order AS bytes,
         resumed_ns IS DISTINCT FROM lag(resumed_ns) OVER in_order AS follows_pause
  FROM pools p JOIN marks m USING (process)
  LEFT JOIN changes c ON (c.process, c.device, c.memory_kind, c.step)
    IS NOT DISTINCT FROM (p.process, p.device, p.memory_kind, m.step)
  WINDOW in_order AS (PARTITION BY p.process, p.device, p.memory_kind ORDER BY m.step)
), differences AS (
  SELECT *, if(is_stated, bytes - lag(bytes) OVER in_order, seen_bytes) AS difference
  FROM ends WINDOW in_order AS (PARTITION BY process, device, memory_kind ORDER BY step)
  QUALIFY lag(step) OVER in_order IS NOT NULL
)
-- Over a pause, only the totals tell what happened, and steps that were not recorded had a part in it.
SELECT *, if(follows_pause, least(difference, seen_bytes), difference) AS growth
FROM differences
WHERE difference IS NOT NULL AND (is_stated OR NOT follows_pause)
  AND start_ns BETWEEN coalesce(getvariable('from_ns'), start_ns) AND coalesce(getvariable('until_ns'), start_ns)
