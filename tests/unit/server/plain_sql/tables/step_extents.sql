-- When each step's work began and ended.
-- uses: all_work, step_marks, work_in_steps
CREATE TABLE step_extents AS
WITH iterations AS (FROM step_marks)
SELECT session, process, step, min(start_ns) AS first_ns, max(end_ns) AS last_ns
FROM work_in_steps('all_work', 'iterations') WHERE marker = 'range' GROUP BY ALL
