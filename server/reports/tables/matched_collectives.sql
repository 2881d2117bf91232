-- Communication kernels, matched across GPUs. A collective ends everywhere at about the same time, so
-- the GPU with the shortest kernel came last, whatever the clocks say.
CREATE TABLE matched_collectives AS
WITH numbered AS (
  SELECT w.host, w.rank, w.device, w.start_ns, w.duration_ns, chosen, group_name, sequence,
         c.bytes, coalesce(operation, short_name) AS operation,
         row_number() OVER (alike ORDER BY w.correlation, w.start_ns) AS ordinal,
         count(*) OVER alike AS instances
  FROM all_work w
  LEFT JOIN (SELECT DISTINCT ON (process, stream, start_ns) * FROM main.collectives) c
    ON c.process = w.process AND c.stream = w.stream AND c.start_ns = w.start_ns
  WHERE kind = 'communication'
  WINDOW alike AS (PARTITION BY w.host, w.rank, w.device, group_name, coalesce(operation, short_name))
), comparable AS (
  -- A trace that begins in mid-run may have caught another first kernel on each rank, so only those
  -- with the usual count are matched.
  FROM numbered
  SELECT *, sequence IS NOT NULL OR (SELECT bool_and(format IS NULL) FROM main.sessions)
    OR instances = mode(instances) OVER (PARTITION BY group_name, operation) AS can_match
), peers AS (
  SELECT group_name, operation, coalesce(sequence, ordinal) AS number, min(duration_ns) AS shortest_ns,
         -- The upper of two middle values.
         -quantile_disc(-duration_ns, 0.5) AS typical_ns
  FROM comparable WHERE can_match
  GROUP BY ALL HAVING count(duration_ns) >= 2
)
SELECT k.* EXCLUDE (ordinal, instances, can_match), duration_ns - shortest_ns AS waited_ns,
       if(duration_ns > shortest_ns, 0, typical_ns - shortest_ns) AS delayed_ns
FROM comparable k LEFT JOIN peers p
  ON p.group_name IS NOT DISTINCT FROM k.group_name AND p.operation = k.operation
    AND number = coalesce(sequence, ordinal) AND can_match
