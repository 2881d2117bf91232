-- The calls of some sessions that gave the GPU work. While a graph is being captured, a call only adds to the graph.
-- uses: launches_kernels
CREATE MACRO work_calls(source) AS TABLE
WITH calls AS NOT MATERIALIZED (
  FROM main.api_calls SEMI JOIN query_table(source) USING (session)
), edges AS (
  SELECT session, process, start_ns AS time_ns,
         sum(sum(if(contains(name, 'BeginCapture'), 1, -1))) OVER (PARTITION BY session, process ORDER BY start_ns) AS begun
  FROM calls WHERE contains(name, 'BeginCapture') AND coalesce(result, 0) = 0 OR contains(name, 'EndCapture')
  GROUP BY session, process, start_ns
), captures AS (
  -- One may have begun before the recording did.
  SELECT session, process, from_ns, to_ns
  FROM (SELECT session, process, time_ns AS from_ns, coalesce(lead(time_ns) OVER in_order, 1::BIGINT << 62) AS to_ns,
               begun - least(0, min(begun) OVER (PARTITION BY session, process)) AS open
        FROM (FROM edges UNION ALL SELECT DISTINCT session, process, -(1::BIGINT << 62), 0 FROM edges)
        WINDOW in_order AS (PARTITION BY session, process ORDER BY time_ns))
  WHERE open > 0
)
SELECT session, process, correlation, start_ns, launches_kernels(name) AS is_launch
FROM calls c
WHERE (launches_kernels(name) OR (contains(name, 'Memcpy') OR contains(name, 'Memset')) AND NOT contains(name, 'Node'))
  AND coalesce(result, 0) = 0 AND correlation IS NOT NULL
  AND NOT EXISTS (FROM captures p WHERE p.session = c.session AND p.process = c.process
                  AND c.start_ns >= from_ns AND c.start_ns < to_ns)
