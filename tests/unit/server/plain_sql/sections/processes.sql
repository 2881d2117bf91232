SELECT
  process, host, pid, rank, exit_code,
  coalesce(kernels, 0) AS kernels,
  coalesce(copies, 0) AS copies,
  coalesce(api_calls, 0) AS api_calls,
  coalesce(ranges, 0) AS ranges,
  command
FROM processes
LEFT JOIN (SELECT process, count(*) AS kernels FROM kernels GROUP BY process) USING (process)
LEFT JOIN (SELECT process, count(*) AS copies FROM memcpys GROUP BY process) USING (process)
LEFT JOIN (SELECT process, count(*) AS api_calls FROM api_calls GROUP BY process) USING (process)
LEFT JOIN (SELECT process, count(*) AS ranges FROM ranges GROUP BY process) USING (process)
ORDER BY process
