-- The names that --range means. It is a pattern only if it is no range's name.
CREATE TABLE range_names AS
SELECT name
FROM (SELECT name, if(getvariable('range') IN (name, label), 0, pattern_fit('range', name, label)) AS fit FROM range_labels)
QUALIFY fit = min(fit) OVER ()
