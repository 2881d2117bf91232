-- Memory that is taken and given back again and again between launches. A pool that only grows is not that.
WITH calls AS (
  SELECT c.*, s.rank, name LIKE '%Free%' OR name LIKE '%Unregister%' AS is_free
  FROM api_calls c JOIN launch_spans s USING (process, thread)
  WHERE start_ns BETWEEN first_ns AND last_ns AND name NOT LIKE '%Async%' AND name NOT LIKE '%Pool%'
    AND regexp_matches(name, '^(cuda|hip)(Malloc|Free|Host(Alloc|Malloc|Free|Register|Unregister))|^cuMem(Alloc|Free|HostAlloc)')
  -- The driver's call inside the runtime's is the same allocation.
  QUALIFY coalesce(start_ns >= max(start_ns + duration_ns) OVER (
    PARTITION BY process, thread ORDER BY start_ns, duration_ns DESC
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
), totals AS (
  SELECT c.process, any_value(c.rank) AS rank, count(*) FILTER (NOT is_free) AS taken,
         count(*) FILTER (is_free) AS freed, sum(c.duration_ns) AS total_ns,
         arg_max(c.start_ns, c.duration_ns) AS start_ns, arg_max(name, c.duration_ns) AS slowest
  FROM calls c ASOF JOIN timeline t ON t.process = c.process AND c.start_ns >= t.call_start_ns
  GROUP BY c.process
  HAVING taken >= 5 AND count(DISTINCT t.correlation) FILTER (is_free) >= 5
)
SELECT rank, least(total_ns, idle_ns) AS saving_ns, start_ns,
  format('Between launches, memory was allocated {} and freed {}, which took {}. The slowest call was {}.',
         counted(taken, 'time', 'times'), counted(freed, 'time', 'times'), time_text(total_ns), slowest) AS evidence,
  'Allocate once and reuse the memory, or take it from a pool with cudaMallocAsync. Freeing also waits for the GPU.' AS fix
FROM totals JOIN (SELECT process, idle_ns FROM host_idle) USING (process)
