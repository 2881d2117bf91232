-- How far each rank came, and who is missing from the first collective that never finished. That is inferred from
-- the number of communication kernels. Where ranks run different numbers of them, as a pipeline's stages do, a
-- rank is called missing only if all the others wait.
-- uses: rank_reach
CREATE VIEW rank_progress AS
WITH hang AS (
  SELECT min(stuck_at) AS hang_at, max(stuck_at) > min(stuck_at) AS are_apart,
         bool_or(regexp_matches(stuck_in, '(?i)send|recv')) AS is_pairwise
  FROM rank_reach
), silent AS (
  SELECT min(host) AS host, rank, 0 AS reached FROM main.processes
  WHERE rank IS NOT NULL AND rank NOT IN (SELECT rank FROM rank_reach WHERE rank IS NOT NULL)
  GROUP BY rank
), absent AS (
  SELECT rank FROM (SELECT unnest(range(least(coalesce(max(world_size), 0), 100000))) AS rank FROM main.processes), hang
  WHERE hang_at IS NOT NULL AND rank NOT IN (SELECT rank FROM main.processes WHERE rank IS NOT NULL)
), everyone AS MATERIALIZED (
  FROM (FROM rank_reach UNION ALL BY NAME FROM silent UNION ALL BY NAME FROM absent), hang
), pattern AS (
  SELECT count(*) FILTER (stuck_at IS NULL) = 1 AS is_one_free, bool_or(reached = hang_at - 1) AS is_one_just_short,
         bool_and(coalesce(stuck_at, reached + 1) = hang_at) AS are_in_step
  FROM everyone
)
SELECT host, rank, device, reached, last_collective, hang_at,
  CASE
    WHEN hang_at IS NULL THEN NULL
    WHEN reached IS NULL THEN 'not recorded'
    WHEN stuck_at IS NOT NULL THEN 'waiting'
    WHEN is_one_free AND (is_pairwise OR are_apart) THEN 'missing'
    WHEN is_pairwise AND NOT are_in_step THEN 'unknown'
    -- The others got this far without it, so it may be in another group.
    WHEN is_one_just_short AND reached BETWEEN 1 AND hang_at - 2 THEN 'unknown'
    WHEN reached < hang_at THEN 'missing'
    ELSE 'passed'
  END AS state
FROM everyone, pattern
