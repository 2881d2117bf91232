-- The names of the ranges, or else the kernels, that --step means. It is a pattern only if it is no range's name and
-- no part of a kernel's.
-- uses: pattern_fit, range_labels
CREATE TABLE step_names AS
WITH fits AS MATERIALIZED (
  SELECT 'range' AS marker, name,
         if(bool_or(getvariable('step') IN (name, label)) OVER (PARTITION BY label), 0,
            10 * pattern_fit('step', name, label)) AS fit
  FROM range_labels WHERE getvariable('step') IS NOT NULL
  UNION ALL
  SELECT DISTINCT 'kernel', name,
         CASE WHEN short_name = getvariable('step') THEN 1 WHEN contains(name, getvariable('step')) THEN 2
              ELSE 10 * pattern_fit('step', name, short_name) + 1 END
  FROM snapshot.shapes WHERE getvariable('step') IS NOT NULL
)
SELECT marker, name FROM fits WHERE fit = (SELECT min(fit) FROM fits)
