-- Three tables in one, since each statement costs a snapshot. The bounds are literals, so that Parquet's
-- statistics skip all else. Work that began over 30 s before the window is not looked for.
WITH work AS MATERIALIZED (
  SELECT host, device, kind IN ('compute', 'communication') AS is_kernel, start_ns >= {from} AS is_new,
         if(short_name IN ('Kernel', 'Kernel2', 'device_kernel'), name, short_name) AS label,
         greatest(start_ns, {from}) AS from_ns, least(end_ns, {until}) AS until_ns
  FROM gpu_work
  WHERE start_ns >= {from} - 30000000000 AND start_ns < {until} AND end_ns > {from}
), busy AS (
  SELECT host, device, sum(greatest(0, until_ns - greatest(from_ns, covered_ns))) AS busy_ns,
         count(*) FILTER (is_kernel AND is_new) AS launches
  FROM (SELECT *, max(until_ns) OVER (PARTITION BY host, device ORDER BY from_ns
                                      ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_ns FROM work)
  GROUP BY host, device
), health AS (
  PIVOT (SELECT host, device, metric, arg_min(value, abs(time_ns - {until})) AS value FROM samples
         WHERE time_ns BETWEEN {until} - 2000000000 AND {until} + 1000000000 GROUP BY ALL)
  ON metric IN ('{metrics}') USING max(value) GROUP BY host, device
), recording AS (
  -- An imported session has no windows, and neither has a run that was never started.
  SELECT coalesce(bool_or(start_ns < {until} AND coalesce(start_ns + duration_ns > {from}, true)),
                  (SELECT state <> 'running' FROM sessions)) AS is_on
  FROM windows
)
FROM (
  SELECT 'session' AS part, (SELECT count(*) FROM processes) AS processes,
         (SELECT coalesce(sum(records), 0) FROM losses) AS dropped, NOT is_on AS paused,
         (SELECT coalesce(sum(launches), 0) FROM busy) * 1e9 / ({until} - {from}) AS launches_per_second
  FROM recording
  UNION ALL BY NAME
  SELECT 'gpus' AS part, host, device, name,
         if(is_on, coalesce(busy_ns, 0) / ({until} - {from}), NULL) AS busy_share,
         coalesce(launches, 0) * 1e9 / ({until} - {from}) AS launches_per_second,
         health.* EXCLUDE (host, device)
  FROM devices FULL JOIN busy USING (host, device) LEFT JOIN health USING (host, device), recording
  UNION ALL BY NAME
  (SELECT 'kernels' AS part, label, sum(until_ns - from_ns) AS total_ns, count(*) AS count,
          total_ns / sum(total_ns) OVER () AS share
   FROM work WHERE is_kernel GROUP BY label ORDER BY total_ns DESC, label LIMIT 100)
)
ORDER BY host, device, total_ns DESC, label
