-- A step ends when its GPU work does, and a host that runs ahead begins none before the last has ended.
-- So the time is that of an iteration, and not of enqueueing it.
CREATE TABLE steps AS
WITH finished AS (
  SELECT *, lead(last_ns IGNORE NULLS) OVER in_order AS next_last_ns,
         -- Work that outlasts the next step's is in the background.
         greatest(start_ns + host_ns, if(last_ns > next_last_ns, NULL, last_ns)) AS end_ns
  FROM step_marks
  LEFT JOIN (SELECT session, process, step, min(first_ns) AS first_ns, max(last_ns) AS last_ns
             FROM step_extents GROUP BY ALL) USING (session, process, step)
  WINDOW in_order AS (PARTITION BY session, process ORDER BY step)
)
SELECT session, process, step, name, start_ns,
       greatest(0, end_ns - greatest(start_ns, coalesce(
         max(end_ns) OVER (PARTITION BY session, process ORDER BY step ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
         if(first_ns > start_ns + host_ns, first_ns, NULL)))) AS duration_ns,
       host_ns, marker, guessed
FROM finished
