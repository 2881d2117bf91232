-- Work belongs to the step in which it was launched. Where a kernel marks the steps, or the launch was
-- not recorded, it belongs to the one in which it began, unless it was launched before any recorded call.
-- uses: counted_work, first_calls, steps
CREATE VIEW step_work AS
SELECT w.* EXCLUDE (marker, call_start_ns, first_correlation, time_ns), step
FROM (
  SELECT *, coalesce(if(marker = 'range', call_start_ns, NULL), start_ns) AS time_ns
  FROM counted_work
  JOIN (SELECT DISTINCT session, process, marker FROM steps) USING (session, process)
  LEFT JOIN (SELECT session, process, correlation, min(start_ns) AS call_start_ns FROM main.api_calls GROUP BY ALL)
    USING (session, process, correlation)
  LEFT JOIN first_calls USING (session, process)
  WHERE marker = 'kernel' OR coalesce(correlation >= first_correlation, true)
) w
ASOF JOIN steps s ON s.session = w.session AND s.process = w.process AND time_ns >= s.start_ns
WHERE time_ns < s.start_ns + s.host_ns
