-- uses: all_counted_work
CREATE VIEW counted_work AS
SELECT * EXCLUDE (blocks, direction, is_pageable, is_managed, chosen) FROM all_counted_work WHERE chosen
