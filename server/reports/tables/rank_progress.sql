-- How far each rank came, and who is missing from the first collective that never finished. That is
-- inferred from the order of communication kernels, so it takes every rank to be in every collective.
CREATE VIEW rank_progress AS
WITH hang AS (
  SELECT min(stuck_at) AS hang_at FROM rank_reach
), silent AS (
  SELECT min(host) AS host, rank, 0 AS reached FROM main.processes
  WHERE rank IS NOT NULL AND rank NOT IN (SELECT rank FROM rank_reach WHERE rank IS NOT NULL)
  GROUP BY rank
), absent AS (
  SELECT rank FROM (SELECT unnest(range(least(coalesce(max(world_size), 0), 100000))) AS rank FROM main.processes), hang
  WHERE hang_at IS NOT NULL AND rank NOT IN (SELECT rank FROM main.processes WHERE rank IS NOT NULL)
)
SELECT host, rank, device, reached, last_collective, hang_at,
  CASE
    WHEN hang_at IS NULL THEN NULL
    WHEN reached IS NULL THEN 'not recorded'
    WHEN reached < hang_at THEN 'missing'
    WHEN stuck_at IS NOT NULL THEN 'waiting'
    ELSE 'passed'
  END AS state
FROM (FROM rank_reach UNION ALL BY NAME FROM silent UNION ALL BY NAME FROM absent), hang
