-- Processes that take memory and give it back again and again between launches. A pool that only grows is not that.
-- uses: derived.call_evidence
CREATE TABLE hot_allocators AS
WITH cells AS MATERIALIZED (
  SELECT c.*
  FROM derived.allocation_cells c
  ASOF JOIN derived.launch_spans s ON s.process = c.process AND s.thread = c.thread AND cell_ns >= first_ns
  WHERE cell_ns <= last_ns
), spread AS (
  SELECT process FROM derived.freeing_launches SEMI JOIN cells USING (process, thread, cell_ns)
  GROUP BY process HAVING count(DISTINCT correlation) >= 5
)
SELECT process, rank, sum(taken) AS taken, sum(freed) AS freed, sum(total_ns) AS total_ns,
       arg_max(start_ns, (max_ns, -start_ns)) AS start_ns, arg_max(slowest, (max_ns, -start_ns)) AS slowest
FROM cells SEMI JOIN spread USING (process)
GROUP BY process, rank HAVING sum(taken) >= 5
