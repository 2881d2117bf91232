-- uses: blocking_calls, hot_allocators, is_allocating, launch_calls, launch_spans, stack_times, stalls, steady_gaps, steady_work
CREATE VIEW suspects AS
WITH allocating AS (
  SELECT c.*
  FROM (FROM api_calls WHERE is_allocating(name)) c
  ASOF JOIN launch_spans s ON s.process = c.process AND s.thread = c.thread AND c.start_ns >= first_ns
  WHERE start_ns <= last_ns
  QUALIFY coalesce(start_ns >= max(start_ns + duration_ns) OVER (
    PARTITION BY c.process, c.thread ORDER BY start_ns, duration_ns DESC
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
), long_gaps AS (
  FROM steady_gaps
  ANTI JOIN (SELECT process, unnest(call_names) AS host_call FROM stalls) USING (process, host_call)
  WHERE gap_ns >= 1000000 AND cause NOT IN ('profiler', 'migration')
    AND (is_allocating(host_call) AND process IN (SELECT process FROM hot_allocators)) IS NOT TRUE
)
SELECT rule AS subject, b.process, launch_stack AS stack, 1 AS calls, b.end_ns - b.start_ns AS weight, NULL::BOOLEAN AS is_sampled
FROM blocking_calls b JOIN launch_calls USING (process, correlation)
ASOF JOIN launch_spans s ON s.process = b.process AND s.thread = b.thread AND b.start_ns > first_ns
WHERE b.start_ns < last_ns AND EXISTS (FROM api_calls c WHERE c.process = b.process AND c.correlation = b.correlation)
UNION ALL
SELECT 'hot_allocations', process, coalesce(stack, launch_stack), 1, duration_ns, NULL
FROM allocating LEFT JOIN launch_calls USING (process, correlation)
UNION ALL
SELECT 'exposed_copies', process, launch_stack, (NOT is_repeat)::INT, busy_ns, NULL
FROM steady_work SEMI JOIN (FROM memcpys WHERE direction IN ('HtoD', 'DtoH')) USING (process, start_ns, correlation)
ANTI JOIN blocking_calls USING (process, correlation) WHERE kind = 'copy'
UNION ALL
SELECT 'launch_bound', process, launch_stack, NULL, gap_ns + latency_ns, NULL
FROM steady_gaps WHERE cause = 'host_late' AND gap_ns < 1000000 AND NOT in_graph
UNION ALL
SELECT kernel, process, stack, launches, gpu_ns, NULL FROM stack_times
UNION ALL
SELECT 'gpu_gaps', process, launch_stack, 1, gap_ns, NULL FROM long_gaps
UNION ALL
SELECT 'gpu_gaps', g.process, stack, 1, 1, true
FROM long_gaps g JOIN main.cpu_samples s
  ON s.process = g.process AND s.thread = launch_thread AND time_ns >= idle_from_ns AND time_ns < idle_from_ns + gap_ns
WHERE cause IN ('host_late', 'sync')
