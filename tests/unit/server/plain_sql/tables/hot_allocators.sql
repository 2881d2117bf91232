-- Processes that take memory and give it back again and again between launches. A pool that only grows is not that.
-- uses: is_allocating, launch_spans, timeline
CREATE TABLE hot_allocators AS
WITH calls AS (
  SELECT c.*, s.rank, name LIKE '%Free%' OR name LIKE '%Unregister%' AS is_free
  FROM (FROM api_calls WHERE is_allocating(name)) c
  ASOF JOIN launch_spans s ON s.process = c.process AND s.thread = c.thread AND c.start_ns >= first_ns
  WHERE start_ns <= last_ns
  -- The driver's call inside the runtime's is the same allocation.
  QUALIFY coalesce(start_ns >= max(start_ns + duration_ns) OVER (
    PARTITION BY c.process, c.thread ORDER BY start_ns, duration_ns DESC
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
)
SELECT c.process, any_value(c.rank) AS rank, count(*) FILTER (NOT is_free) AS taken,
       count(*) FILTER (is_free) AS freed, sum(c.duration_ns) AS total_ns,
       arg_max(c.start_ns, c.duration_ns) AS start_ns, arg_max(name, c.duration_ns) AS slowest
FROM calls c ASOF JOIN timeline t ON t.process = c.process AND c.start_ns >= t.call_start_ns
GROUP BY c.process
HAVING taken >= 5 AND count(DISTINCT t.correlation) FILTER (is_free) >= 5
