-- answers: Which processes ran, and what was recorded of each?
-- empty: no process was recorded
-- worst: coalesce(exit_code, 0) <> 0 DESC, kernels DESC
-- keeps: Those that failed, then those with the most kernels
-- timeline: rank
-- uses: host_records, work_names
-- columns:
--   process    id
--   host       text
--   pid        id     PID
--   rank       id
--   exit_code  id     Exit
--   kernels    count
--   copies     count
--   api_calls  count  API calls
--   ranges     count
--   command    name
SELECT
  process, host, pid, rank, exit_code,
  coalesce(kernels, 0) AS kernels,
  coalesce(copies, 0) AS copies,
  coalesce(api_calls, 0) AS api_calls,
  coalesce(ranges, 0) AS ranges,
  command
FROM processes
LEFT JOIN (SELECT process, sum(records) FILTER (is_kernel) AS kernels, sum(records) FILTER (is_copy) AS copies
           FROM work_names GROUP BY process) USING (process)
LEFT JOIN (SELECT process, calls AS api_calls, ranges FROM host_records) USING (process)
ORDER BY process
