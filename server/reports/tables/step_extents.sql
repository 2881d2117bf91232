-- When each mark's work began and ended. A mark has a row for each slice of correlations that it is in.
-- Sums of hashes stand for its kernels, and for the grids of those that the marker range itself launched.
WITH hashed AS (
  SELECT session, process, correlation, start_ns, end_ns, blocks,
         if(kind IN ('compute', 'communication'), hash(short_name) >> 32, NULL) AS name_hash
  FROM all_work
)
SELECT session, process, step, min(start_ns) AS first_ns, max(end_ns) AS last_ns, sum(end_ns - start_ns) AS work_ns,
       sum(name_hash) AS kernels, sum(hash(name_hash, blocks) >> 32) FILTER (time_ns < mark_end_ns) AS own_grids,
       bit_or(1::BIGINT << (name_hash % 62)::BIGINT) FILTER (time_ns < mark_end_ns) AS own_names
FROM work_in_steps('hashed', 'step_marks')
JOIN (SELECT session, process, step, mark_end_ns FROM step_marks) USING (session, process, step)
WHERE marker = 'range' GROUP BY ALL
