-- Work belongs to the step in which it was launched. Where a kernel marks the steps, or the launch was
-- not recorded, it belongs to the one in which it began, unless it was launched before any recorded call.
-- uses: first_calls, launch_calls
CREATE MACRO work_in_steps(work_table, step_table) AS TABLE
SELECT w.* EXCLUDE (thread, call, call_start_ns, call_end_ns, first_correlation), step
FROM (
  SELECT *, coalesce(if(marker = 'range', call_start_ns, NULL), start_ns) AS time_ns
  FROM query_table(work_table)
  JOIN (SELECT DISTINCT session, process, marker FROM query_table(step_table)) USING (session, process)
  LEFT JOIN launch_calls USING (session, process, correlation)
  LEFT JOIN first_calls USING (session, process)
  WHERE (marker = 'kernel' OR coalesce(correlation >= first_correlation, true))
) w
ASOF JOIN query_table(step_table) s ON s.session = w.session AND s.process = w.process AND time_ns >= s.start_ns
WHERE time_ns < s.start_ns + s.host_ns
