-- Each process's iterations, as the host marks them. `steps` leaves out the stubs, and numbers the rest anew.
-- uses: mark_periods, single_marks
CREATE TABLE step_marks AS
WITH placed AS (
  SELECT * REPLACE (coalesce(period, 1) AS period),
         (row_number() OVER (PARTITION BY session, process, paused_ns ORDER BY mark) - 1) // coalesce(period, 1) AS turn
  FROM single_marks LEFT JOIN mark_periods USING (session, process)
)
SELECT session, process, row_number() OVER (PARTITION BY session, process ORDER BY min(mark)) - 1 AS step,
       arg_min(name, mark) AS name, min(label) AS label, min(start_ns) AS start_ns, sum(host_ns)::BIGINT AS host_ns,
       marker, guessed, is_step, paused_ns
FROM placed GROUP BY session, process, paused_ns, turn, marker, guessed, is_step HAVING count(*) = min(period)
