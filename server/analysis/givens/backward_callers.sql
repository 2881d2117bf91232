-- Whose ranges an autograd thread's nest in: the other thread with the most. Several would overlap.
-- uses: autograd_threads, derived.range_census
WITH others AS (
  SELECT session, process, thread, sum(instances) AS instances
  FROM derived.range_groups ANTI JOIN autograd_threads USING (process, thread)
  WHERE kind NOT LIKE 'python%' AND thread IS NOT NULL GROUP BY ALL
)
SELECT session, process, thread, NULL::BIGINT, NULL::BIGINT, caller
FROM autograd_threads JOIN (SELECT session, process, arg_max(thread, (instances, -thread)) AS caller FROM others GROUP BY ALL) USING (process)
WHERE is_alone AND thread IS NOT NULL
