-- Time by kernel name. `label` is the short name, with the template arguments kept where the
-- short name alone would not tell two rows apart, or would say nothing (CUTLASS's wrappers).
WITH by_name AS (
  SELECT name, short_name, duration_stats(duration_ns) AS stats FROM kernels GROUP BY name, short_name
)
SELECT
  share_of(stats.total_ns) AS share,
  stats.*,
  CASE
    WHEN count(*) OVER (PARTITION BY short_name) = 1
      AND short_name NOT IN ('Kernel', 'Kernel2', 'device_kernel') THEN short_name
    ELSE regexp_replace(
      regexp_replace(name, '^void |\(anonymous namespace\)::|\w+::', '', 'g'), '>\([^()]*\)$', '>')
  END AS label,
  short_name,
  name
FROM by_name
ORDER BY stats.total_ns DESC NULLS LAST, name
