CREATE VIEW step_work AS
SELECT * EXCLUDE (blocks, direction, is_pageable, is_managed, chosen, marker) FROM all_step_work WHERE chosen
