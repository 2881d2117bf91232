-- The short name, with the template arguments kept where it alone would not tell two kernels apart,
-- or would say nothing (CUTLASS's wrappers).
CREATE TABLE kernel_labels AS
SELECT name, hash(name) AS name_key,
  CASE
    WHEN count(*) OVER (PARTITION BY short_name) = 1
      AND short_name NOT IN ('Kernel', 'Kernel2', 'device_kernel') THEN short_name
    ELSE regexp_replace(
      regexp_replace(name, '^void |\(anonymous namespace\)::|\w+::', '', 'g'), '>\([^()]*\)$', '>')
  END AS label
FROM (SELECT name, min(short_name) AS short_name FROM kernels GROUP BY name)
