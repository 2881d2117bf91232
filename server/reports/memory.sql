-- Memory that was allocated while recording. A free of any older memory is left out. Churn is the total
-- allocated over the peak: near 1 for a program that allocates once.
WITH paired AS (
  SELECT *, lag(operation) OVER same_address AS previous, lag(bytes) OVER same_address AS previous_bytes,
         coalesce(lag(memory_kind) OVER same_address, memory_kind) AS previous_kind,
         coalesce(lag(device) OVER same_address, device) AS previous_device
  FROM allocations
  WINDOW same_address AS (PARTITION BY process, address ORDER BY time_ns, operation DESC)
), changes AS (
  SELECT process, device, memory_kind, time_ns, 1 AS sign, bytes FROM paired WHERE operation = 'allocate'
  UNION ALL
  SELECT process, previous_device, previous_kind, time_ns, -1, previous_bytes
  FROM paired WHERE operation = 'free' AND previous = 'allocate'
), levels AS (
  SELECT *, sum(sign * bytes) OVER (PARTITION BY process, device, memory_kind ORDER BY time_ns, sign
                                    ROWS UNBOUNDED PRECEDING) AS live_bytes
  FROM changes
), totals AS (
  SELECT process, device, memory_kind, max(live_bytes) AS peak_bytes,
         first(time_ns ORDER BY live_bytes DESC, time_ns) AS peak_time_ns,
         sum(sign * bytes) AS live_at_exit_bytes, sum(sign) AS live_at_exit,
         count(*) FILTER (sign = 1) AS allocations, count(*) FILTER (sign = -1) AS frees,
         sum(bytes) FILTER (sign = 1) AS allocated_bytes
  FROM levels GROUP BY ALL
)
SELECT rank, totals.*, round(allocated_bytes / nullif(peak_bytes, 0), 2) AS churn
FROM totals LEFT JOIN (SELECT process, rank FROM processes) USING (process)
ORDER BY peak_bytes DESC NULLS LAST, process, device, memory_kind
