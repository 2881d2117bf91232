-- Processes that take memory and give it back again and again between launches. A pool that only grows is not that.
-- uses: allocating_calls, derived.call_evidence
CREATE TABLE hot_allocators AS
WITH spread AS (
  SELECT process FROM derived.freeing_launches SEMI JOIN allocating_calls USING (process, thread, cell_ns)
  GROUP BY process HAVING count(DISTINCT correlation) >= 5
)
SELECT process, rank, sum(taken) AS taken, sum(freed) AS freed, sum(total_ns) AS total_ns,
       arg_max(start_ns, (max_ns, -start_ns)) AS start_ns, arg_max(slowest, (max_ns, -start_ns)) AS slowest
FROM allocating_calls SEMI JOIN spread USING (process)
GROUP BY process, rank HAVING sum(taken) >= 5
