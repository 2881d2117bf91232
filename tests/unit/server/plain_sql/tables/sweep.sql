-- Each GPU's work in order of start, with the idle time before it and the time that it adds to the
-- unions of work and of kernels. A pause takes part as if it were work, so that it is in no gap.
-- uses: all_counted_work, is_chosen, pauses, time_past
CREATE VIEW sweep AS
WITH entries AS (
  SELECT *, hash(name) AS name_key, kind IN ('compute', 'communication') AS is_kernel, chosen AS counts
  FROM all_counted_work WHERE end_ns IS NOT NULL
  UNION ALL BY NAME
  SELECT *, 'pause' AS kind, is_chosen(rank, device, start_ns, NULL::VARCHAR, NULL::BIGINT, NULL::BIGINT) AS chosen,
         false AS counts
  FROM pauses
), covered AS (
  SELECT *,
         max(end_ns) OVER earlier AS any_to,
         max(if(counts, end_ns, NULL)) OVER earlier AS work_to,
         max(if(counts AND is_kernel, end_ns, NULL)) OVER earlier AS kernels_to
  FROM entries
  WINDOW earlier AS (PARTITION BY host, rank, device ORDER BY start_ns, end_ns DESC, is_kernel DESC
                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT session, process, host, rank, device, stream, correlation, graph, kind, name_key, blocks, start_ns,
       end_ns, duration_ns, counted_ns, is_repeat, is_managed, is_pageable AND direction = 'HtoD' AS is_staged,
       if(work_to IS NULL, 0, greatest(0, start_ns - any_to)) AS gap_ns,
       if(counts, time_past(start_ns, end_ns, work_to), 0) AS busy_ns,
       if(is_kernel, time_past(start_ns, end_ns, kernels_to), 0) AS kernels_ns
FROM covered
WHERE chosen
