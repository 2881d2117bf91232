-- When a process's GPU may have run work that has no record, or no times: from its launch until the work that was
-- launched next began. `from_ns` is the earliest such launch whose time reaches to `until_ns` or past it.
-- uses: all_work, work_calls
CREATE TABLE missing_work AS
WITH timed AS NOT MATERIALIZED (
  SELECT process, correlation, start_ns FROM all_work WHERE end_ns IS NOT NULL
), unanswered AS MATERIALIZED (
  FROM work_calls('sessions') ANTI JOIN timed USING (process, correlation)
), dropping AS MATERIALIZED (
  SELECT DISTINCT process FROM main.losses WHERE records > 0 AND cause <> 'unrecordable'
), missing AS MATERIALIZED (
  -- An empty copy has no record either, so copies count only where other records are missing too.
  SELECT process, correlation, start_ns FROM unanswered
  WHERE is_launch OR process IN (FROM dropping UNION ALL SELECT process FROM unanswered WHERE is_launch)
  UNION ALL
  -- A launch may have been dropped with its work. All that is left of it then is a number that no call has.
  SELECT process, correlation + 1, start_ns FROM main.api_calls SEMI JOIN dropping USING (process)
  QUALIFY lead(correlation) OVER (PARTITION BY process ORDER BY correlation, start_ns) > correlation + 1
), next_work AS (
  SELECT process, correlation, min(start_ns) AS start_ns FROM timed SEMI JOIN missing USING (process) GROUP BY ALL
), spans AS (
  SELECT m.process, least(n.start_ns, w.start_ns + w.duration_ns) AS until_ns, min(m.start_ns) AS from_ns
  FROM missing m
  ASOF JOIN next_work n ON n.process = m.process AND m.correlation < n.correlation
  ASOF LEFT JOIN main.windows w ON w.process = m.process AND m.start_ns >= w.start_ns
  GROUP BY ALL
)
SELECT process, until_ns, min(from_ns) OVER (PARTITION BY process ORDER BY until_ns DESC) AS from_ns FROM spans
