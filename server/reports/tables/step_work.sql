-- Work belongs to the step in which it was launched. Where a kernel marks the steps, or the launch was
-- not recorded, it belongs to the one in which it began.
CREATE VIEW step_work AS
SELECT w.* EXCLUDE (marker, time_ns, thread, call, call_start_ns, call_end_ns), step
FROM (
  SELECT *, coalesce(if(marker = 'range', call_start_ns, NULL), start_ns) AS time_ns
  FROM launched_work JOIN (SELECT DISTINCT session, process, marker FROM steps) USING (session, process)
) w
ASOF JOIN steps s ON s.session = w.session AND s.process = w.process AND time_ns >= s.start_ns
WHERE time_ns < s.start_ns + s.duration_ns
