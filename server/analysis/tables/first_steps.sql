-- When each GPU's start-up ended: at the first step of its rank. The time is the lowest possible for a GPU that
-- has no work before that step, or none after.
-- uses: step_marks, work_extents
CREATE TABLE first_steps AS
SELECT t.host, t.rank, device,
       if(step_ns > t.start_ns AND step_ns < t.end_ns, step_ns, -(1::BIGINT << 62)) AS first_step_ns
FROM work_extents t
LEFT JOIN (SELECT host, rank, min(s.start_ns) AS step_ns
           FROM step_marks s JOIN (SELECT process, host, rank FROM main.processes) USING (process) GROUP BY ALL) s
  ON (s.host, s.rank) IS NOT DISTINCT FROM (t.host, t.rank)
