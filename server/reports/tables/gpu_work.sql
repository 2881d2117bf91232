CREATE VIEW gpu_work AS
SELECT * EXCLUDE (blocks, direction, is_pageable, chosen) FROM all_work WHERE chosen
