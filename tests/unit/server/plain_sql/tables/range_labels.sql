-- To join on, since there are far fewer names than ranges.
-- uses: range_label
CREATE TABLE range_labels AS
SELECT name, range_label(name) AS label FROM (SELECT DISTINCT name FROM main.ranges)
