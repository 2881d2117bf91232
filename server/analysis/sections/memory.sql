-- answers: What was the peak memory use, how much was reserved, and what was never freed?
-- manual: #memory
-- empty: no allocation was recorded
-- offered: 100
-- timeline: time, start_ns=peak_time_ns
-- uses: allocator_totals, chosen_instants, memory_blocks, memory_kinds
-- columns:
--   rank                  id
--   process               id
--   device                id
--   memory_kind           name
--   peak_bytes            bytes   Peak
--   peak_time_ns          time
--   reserved_bytes?       bytes   Reserved
--   held_at_start_bytes?  bytes   At start
--   held_at_end_bytes?    bytes   At end
--   allocations           count
--   frees                 count
--   live_at_exit_bytes    bytes   Not freed
--   live_at_exit          count   Blocks not freed
--   allocated_bytes       bytes   Allocated
--   churn                 number
--
-- The peak is the allocator's own where a trace has its totals. Otherwise it counts the blocks that were allocated
-- while recording. Filters choose the instants to look at, and memory from before them still counts.
WITH stated AS (
  SELECT process, device, memory_kind,
         max(greatest(most_held_bytes, held_bytes - change_bytes)) AS peak_bytes,
         arg_min(time_ns, (-greatest(most_held_bytes, held_bytes - change_bytes), time_ns)) AS peak_time_ns,
         max(reserved_bytes) AS reserved_bytes,
         greatest(0, arg_min(held_bytes - change_bytes, time_ns)) AS held_at_start_bytes,
         arg_max(held_bytes, time_ns) AS held_at_end_bytes
  FROM allocator_totals SEMI JOIN chosen_instants USING (process, device, memory_kind, time_ns)
  WHERE held_bytes IS NOT NULL GROUP BY ALL
), totals AS (
  SELECT process, device, memory_kind,
         arg_max(peak_bytes, held_at_end_bytes IS NOT NULL) AS peak_bytes,
         arg_max(peak_time_ns, held_at_end_bytes IS NOT NULL) AS peak_time_ns,
         coalesce(max(COLUMNS(['live_at_exit_bytes', 'live_at_exit', 'allocations', 'frees', 'allocated_bytes'])), 0)
           AS '\0',
         max(COLUMNS(['reserved_bytes', 'held_at_start_bytes', 'held_at_end_bytes'])) AS '\0'
  FROM (FROM stated UNION ALL BY NAME FROM memory_blocks LEFT JOIN memory_kinds USING (kind_number))
  GROUP BY process, device, memory_kind
)
SELECT rank, process, device, memory_kind, peak_bytes, peak_time_ns, live_at_exit_bytes, live_at_exit, allocations,
       frees, allocated_bytes, round(allocated_bytes / nullif(peak_bytes, 0), 2) AS churn,
       reserved_bytes, held_at_start_bytes, held_at_end_bytes, held_at_end_bytes IS NULL AS recorded_only
FROM totals LEFT JOIN (SELECT process, rank FROM processes) USING (process)
ORDER BY peak_bytes DESC NULLS LAST, process, device, memory_kind
