-- Each stream's work, with the time for which the stream was empty before it, less any pause.
-- uses: all_work, launch_calls, pauses
CREATE VIEW stream_gaps AS
WITH work AS (
  SELECT *, max(end_ns) OVER (PARTITION BY process, device, stream ORDER BY start_ns, end_ns DESC
                              ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS empty_from_ns
  FROM all_work WHERE end_ns IS NOT NULL
)
SELECT w.process, w.host, w.rank, w.device, stream, correlation, kind, w.start_ns, w.end_ns, thread, launch_stack,
       call_start_ns, call_end_ns, is_managed, is_pageable AND direction = 'HtoD' AS is_staged,
       graph IS NOT NULL AS in_graph, w.start_ns - greatest(empty_from_ns, p.end_ns) AS gap_ns
FROM (FROM work LEFT JOIN launch_calls USING (session, process, correlation)) w
ASOF LEFT JOIN pauses p
  ON p.host IS NOT DISTINCT FROM w.host AND p.rank IS NOT DISTINCT FROM w.rank
    AND p.device IS NOT DISTINCT FROM w.device AND w.start_ns >= p.end_ns
WHERE chosen AND empty_from_ns IS NOT NULL
