-- Four tables in one, since each statement costs a snapshot. The bounds are literals, so that Parquet's
-- statistics skip all else. Work that began over 30 s before the window is not looked for.
WITH open_work AS MATERIALIZED (
  FROM snapshot.open_work LEFT JOIN (SELECT process, rank FROM processes) USING (process)
), work AS MATERIALIZED (
  SELECT host, device, kind IN ('compute', 'communication') AS is_kernel, start_ns >= {from} AS is_new,
         if(short_name IN ('Kernel', 'Kernel2', 'device_kernel'), name, short_name) AS label,
         greatest(start_ns, {from}) AS from_ns, least(end_ns, {until}) AS until_ns,
         if(stream IS NULL, NULL, hash(process, device, context, stream)) AS lane
  FROM gpu_work
  WHERE start_ns >= {from} - 30000000000 AND start_ns < {until} AND end_ns > {from}
  -- A stream is at work for as long as a launch on it has not finished. Which of them runs is not known.
  UNION ALL
  SELECT host, device, false, false, NULL, greatest(start_ns, {from}), {until}, NULL
  FROM open_work WHERE stream IS NOT NULL AND start_ns < {until}
), kernel_times AS (
  -- As in the reports, a kernel counts from the end of the one before it on its stream.
  SELECT label, greatest(0, until_ns - greatest(from_ns, if(lane IS NULL, NULL, max(until_ns) OVER (
           PARTITION BY lane ORDER BY from_ns, until_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)))) AS counted_ns
  FROM work WHERE is_kernel
), withheld AS (
  SELECT DISTINCT host, device, true AS is_withheld FROM open_work WHERE kind = 'withheld' AND start_ns < {until}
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
         if(EXISTS (FROM withheld), NULL,
            (SELECT coalesce(sum(launches), 0) FROM busy) * 1e9 / ({until} - {from})) AS launches_per_second
  FROM recording
  UNION ALL BY NAME
  SELECT 'gpus' AS part, host, device, name,
         -- While CUPTI holds records back, time that has none may not have been idle.
         if(is_on AND (is_withheld IS NULL OR busy_ns = {until} - {from}),
            coalesce(busy_ns, 0) / ({until} - {from}), NULL) AS busy_share,
         if(is_withheld, NULL, coalesce(launches, 0) * 1e9 / ({until} - {from})) AS launches_per_second,
         health.* EXCLUDE (host, device)
  FROM devices FULL JOIN busy USING (host, device) LEFT JOIN health USING (host, device)
  LEFT JOIN withheld USING (host, device), recording
  UNION ALL BY NAME
  -- GPU work first, and a thread's ranges from the innermost out. The processes take turns.
  SELECT 'open_now' AS part, process, rank, kind, thread, host, device, stream, launches, start_ns,
         until_ns - start_ns AS open_ns, name,
         row_number() OVER (PARTITION BY process, thread, device, stream
                            ORDER BY if(kind = 'range', -version, version)) AS turn
  FROM open_work WHERE kind <> 'withheld'
  UNION ALL BY NAME
  (SELECT 'kernels' AS part, label, sum(counted_ns) AS total_ns, count(*) AS count,
          total_ns / sum(total_ns) OVER (PARTITION BY total_ns IS NULL) AS share
   FROM kernel_times GROUP BY label ORDER BY total_ns DESC, label LIMIT 100)
)
ORDER BY turn, kind = 'range', rank, process, thread, host, device, stream, total_ns DESC, label
