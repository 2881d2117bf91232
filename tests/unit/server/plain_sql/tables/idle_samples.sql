-- uses: gaps
CREATE VIEW idle_samples AS
SELECT g.process, cause, host_call AS call, host_range AS range, stack, count(*) AS samples
FROM gaps g JOIN main.cpu_samples s
  ON s.process = g.process AND s.thread = launch_thread AND time_ns >= idle_from_ns AND time_ns < idle_from_ns + gap_ns
WHERE cause IN ('host_late', 'sync') GROUP BY ALL
