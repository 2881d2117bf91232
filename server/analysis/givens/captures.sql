-- When each process was capturing a graph. It may have begun to before the recording did.
-- uses: derived.census
WITH edges AS (
  SELECT session, process, time_ns, sum(change) OVER (PARTITION BY session, process ORDER BY time_ns) AS begun
  FROM derived.capture_edges
)
SELECT session, process, NULL::BIGINT, from_ns, to_ns - 1, NULL::BIGINT
FROM (SELECT session, process, time_ns AS from_ns, lead(time_ns) OVER in_order AS to_ns,
             begun - least(0, min(begun) OVER (PARTITION BY session, process)) AS open
      FROM (FROM edges UNION ALL SELECT DISTINCT session, process, -(1::BIGINT << 62), 0 FROM edges)
      WINDOW in_order AS (PARTITION BY session, process ORDER BY time_ns))
WHERE open > 0
