-- The last times of the chosen ranges that nsys's reports show.
-- uses: derived.range_census
CREATE VIEW nsys_range_ends AS FROM derived.range_groups WHERE nsys_is_range(kind)
