-- From the end of each step to the end of the next.
-- uses: step_marks
SELECT session, process, NULL::BIGINT, lag(end_ns) OVER (PARTITION BY session, process ORDER BY end_ns), end_ns - 1, end_ns
FROM (SELECT DISTINCT session, process, start_ns + host_ns AS end_ns FROM step_marks)
