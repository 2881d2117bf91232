-- uses: all_work
CREATE VIEW gpu_work AS
SELECT * EXCLUDE (blocks, direction, is_pageable, is_managed, chosen) FROM all_work WHERE chosen
