-- uses: all_counted_work, steps, work_in_steps
CREATE VIEW step_work AS
WITH iterations AS (FROM steps)
SELECT * EXCLUDE (blocks, direction, is_pageable, is_managed, chosen, marker, time_ns)
FROM work_in_steps('all_counted_work', 'iterations') WHERE chosen
