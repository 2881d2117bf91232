-- Each rank's GPU that communicates, numbered from 0. Those with the same `clock` are known to share one: a
-- collector measured it, or they are on one host. `is_complete` says that the whole job was recorded from its start.
-- uses: collective_calls
CREATE TABLE collective_members AS
WITH gpus AS (
  SELECT DISTINCT host, rank, device FROM collective_calls
), live AS (
  SELECT bool_and(format IS NULL) AS is_live FROM main.sessions
), job AS (
  SELECT count(DISTINCT rank) >= coalesce(max(world_size), 0) AS has_all_ranks FROM main.processes
), late_or_paused AS (
  SELECT process FROM main.windows w JOIN main.processes p USING (process) WHERE w.start_ns > p.start_ns
), measured AS (
  SELECT host FROM main.processes GROUP BY host HAVING count(clock_error_ns) = count(*)
)
SELECT *, row_number() OVER (ORDER BY rank, host, device) - 1 AS member,
       CASE WHEN is_live AND host IN (FROM measured) THEN 0 WHEN host <> '' THEN dense_rank() OVER (ORDER BY host) END AS clock,
       is_live AND has_all_ranks AND NOT EXISTS (FROM late_or_paused) AND NOT EXISTS (FROM main.losses WHERE records > 0)
         AND NOT EXISTS (FROM main.missing_batches) AS is_complete
FROM gpus, live, job
