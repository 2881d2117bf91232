-- When each step's work began and ended. A step has a row for each slice of correlations that it is in.
SELECT session, process, step, min(start_ns) AS first_ns, max(end_ns) AS last_ns
FROM all_step_work WHERE marker = 'range' GROUP BY ALL
