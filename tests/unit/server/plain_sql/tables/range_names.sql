-- The names that --range means. It is a pattern only if it is no range's name.
-- uses: pattern_fit, range_labels
CREATE TABLE range_names AS
WITH fits AS MATERIALIZED (
  SELECT name, if(getvariable('range') IN (name, label), 0, pattern_fit('range', name, label)) AS fit FROM range_labels
)
SELECT name FROM fits WHERE fit = (SELECT min(fit) FROM fits)
