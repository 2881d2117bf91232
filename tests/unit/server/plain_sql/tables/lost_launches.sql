-- For each imported session, the launches that have no record from the GPU: `lost` in mid-run, and `lost_at_end` after
-- their process's last kernel. A live run's agent counts those itself.
-- uses: imported_sessions, work_calls
CREATE TABLE lost_launches AS
WITH last_kernels AS (
  SELECT session, process, max(correlation) AS last_correlation
  FROM main.kernels SEMI JOIN imported_sessions USING (session) GROUP BY ALL
), answered AS (
  FROM (SELECT session, process, correlation FROM main.kernels UNION ALL SELECT session, process, correlation FROM main.memcpys
        UNION ALL SELECT session, process, correlation FROM main.memsets) SEMI JOIN imported_sessions USING (session)
), launches AS NOT MATERIALIZED (
  FROM work_calls('imported_sessions') WHERE is_launch
), unanswered AS (
  SELECT session, count(DISTINCT (process, correlation)) FILTER (correlation < last_correlation) AS lost,
         count(DISTINCT (process, correlation)) FILTER (correlation > last_correlation) AS lost_at_end
  FROM launches JOIN last_kernels USING (session, process) ANTI JOIN answered USING (session, process, correlation)
  GROUP BY session
)
SELECT session, launches, coalesce(lost, 0) AS lost, coalesce(lost_at_end, 0) AS lost_at_end,
       coalesce(lost > greatest(2, launches / 100), false) AS has_lost_many
FROM (SELECT session, count(*) AS launches FROM launches GROUP BY session) LEFT JOIN unanswered USING (session)
