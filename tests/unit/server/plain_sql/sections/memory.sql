-- uses: allocator_totals, each_memory_block
WITH chosen AS MATERIALIZED (
  SELECT process, device, memory_kind, time_ns FROM allocations
  UNION
  SELECT process, device, 'device', time_ns FROM samples WHERE metric = 'allocator_allocated_bytes'
), stated AS (
  SELECT process, device, memory_kind,
         max(greatest(most_held_bytes, held_bytes - change_bytes)) AS peak_bytes,
         arg_min(time_ns, (-greatest(most_held_bytes, held_bytes - change_bytes), time_ns)) AS peak_time_ns,
         max(reserved_bytes) AS reserved_bytes,
         greatest(0, arg_min(held_bytes - change_bytes, time_ns)) AS held_at_start_bytes,
         arg_max(held_bytes, time_ns) AS held_at_end_bytes
  FROM allocator_totals SEMI JOIN chosen USING (process, device, memory_kind, time_ns)
  WHERE held_bytes IS NOT NULL GROUP BY ALL
), changes AS (
  -- Within an instant: blocks that were lost from sight, frees, allocations, and frees of those same blocks.
  SELECT process, device, memory_kind, start_ns AS time_ns, 2 AS turn, bytes FROM each_memory_block
  UNION ALL
  SELECT process, device, memory_kind, end_ns, if(end_ns = start_ns, 3, was_freed::INTEGER), -bytes
  FROM each_memory_block WHERE end_ns IS NOT NULL
), levels AS (
  -- The higher of the levels before and after each change.
  SELECT *, sum(bytes) OVER (PARTITION BY process, device, memory_kind ORDER BY time_ns, turn
                             ROWS UNBOUNDED PRECEDING) - least(bytes, 0) AS live_bytes
  FROM changes QUALIFY turn > 0
), recorded AS (
  SELECT process, device, memory_kind, max(live_bytes) AS peak_bytes,
         arg_min(time_ns, (-live_bytes, time_ns)) AS peak_time_ns
  FROM levels l
  SEMI JOIN chosen c ON (c.process, c.device, c.memory_kind, c.time_ns)
    IS NOT DISTINCT FROM (l.process, l.device, l.memory_kind, l.time_ns)
  GROUP BY ALL
), counts AS (
  SELECT process, device, memory_kind, sum(if(end_ns IS NULL AND NOT was_freed, bytes, 0)) AS live_at_exit_bytes,
         count(*) FILTER (end_ns IS NULL AND NOT was_freed) AS live_at_exit, sum(allocations) AS allocations,
         sum(allocations - (NOT was_freed)::INTEGER) AS frees, sum(allocated_bytes) AS allocated_bytes
  FROM each_memory_block b
  SEMI JOIN chosen c ON (c.process, c.device, c.memory_kind, c.time_ns)
    IS NOT DISTINCT FROM (b.process, b.device, b.memory_kind, b.start_ns)
  GROUP BY ALL
), totals AS (
  SELECT process, device, memory_kind,
         arg_max(peak_bytes, held_at_end_bytes IS NOT NULL) AS peak_bytes,
         arg_max(peak_time_ns, held_at_end_bytes IS NOT NULL) AS peak_time_ns,
         coalesce(max(COLUMNS(['live_at_exit_bytes', 'live_at_exit', 'allocations', 'frees', 'allocated_bytes'])), 0)
           AS '\0',
         max(COLUMNS(['reserved_bytes', 'held_at_start_bytes', 'held_at_end_bytes'])) AS '\0'
  FROM (FROM stated UNION ALL BY NAME FROM recorded UNION ALL BY NAME FROM counts)
  GROUP BY process, device, memory_kind
)
SELECT rank, process, device, memory_kind, peak_bytes, peak_time_ns, live_at_exit_bytes, live_at_exit, allocations,
       frees, allocated_bytes, round(allocated_bytes / nullif(peak_bytes, 0), 2) AS churn,
       reserved_bytes, held_at_start_bytes, held_at_end_bytes, held_at_end_bytes IS NULL AS recorded_only
FROM totals LEFT JOIN (SELECT process, rank FROM processes) USING (process)
ORDER BY peak_bytes DESC NULLS LAST, process, device, memory_kind
