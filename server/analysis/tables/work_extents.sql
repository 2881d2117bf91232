-- Those of the chosen work.
-- uses: all_extents
CREATE VIEW work_extents AS FROM all_extents
