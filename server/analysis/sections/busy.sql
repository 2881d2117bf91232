-- answers: For what share of the recorded time was each GPU busy? It is NULL if a kernel never finished
-- empty: no GPU work has a start time
-- uses: gpu_time, work_names
-- columns:
--   host         text
--   device       id
--   name         name
--   busy_ns      duration
--   recorded_ns  duration
--   share        share     Time
--
-- For each GPU, the time in which any kernel, copy or memset ran on it, overlaps counted once. The
-- share is of the time in which any process of its host was recorded, so a pause is not idle.
WITH by_device AS (
  SELECT host, device, sum(added_to_device_ns) AS busy_ns, max(end_ns) AS last_ns FROM gpu_time GROUP BY host, device
), open_windows AS (
  SELECT host, start_ns,
         coalesce(start_ns + duration_ns, greatest(start_ns, (SELECT max(last_ns) FROM by_device))) AS end_ns
  FROM windows JOIN (SELECT process, host FROM processes) USING (process)
), recorded AS (
  SELECT host, sum(greatest(0, end_ns - greatest(start_ns, covered_to))) AS recorded_ns
  FROM (SELECT *, max(end_ns) OVER (PARTITION BY host ORDER BY start_ns
                                    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_to
        FROM open_windows)
  GROUP BY host
)
SELECT host, device, name, busy_ns, recorded_ns,
       -- Work that never finished may have taken any share.
       CASE WHEN recorded_ns > 0 AND (host, device) NOT IN (SELECT (host, device) FROM work_names WHERE is_kernel AND unfinished > 0)
            THEN least(1, busy_ns / recorded_ns) END AS share
FROM by_device
LEFT JOIN recorded USING (host)
LEFT JOIN (SELECT host, device, name FROM devices) USING (host, device)
ORDER BY host, device
