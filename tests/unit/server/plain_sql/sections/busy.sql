-- uses: gpu_time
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
       CASE WHEN recorded_ns > 0 AND (host, device) NOT IN (SELECT (host, device) FROM kernels WHERE unfinished)
            THEN least(1, busy_ns / recorded_ns) END AS share
FROM by_device
LEFT JOIN recorded USING (host)
LEFT JOIN (SELECT host, device, name FROM devices) USING (host, device)
ORDER BY host, device
