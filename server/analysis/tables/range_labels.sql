-- The ranges' names, for --range and --step to choose from.
-- uses: range_label
CREATE TABLE range_labels AS
SELECT name, range_label(name) AS label
FROM (SELECT DISTINCT text AS name FROM stored.names
      WHERE id IN (SELECT DISTINCT name FROM stored.ranges) AND coalesce(getvariable('range'), getvariable('step')) IS NOT NULL)
