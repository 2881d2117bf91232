-- Blocking calls by rule and thread. A host that did not block would be ahead by at most that time,
-- which wins nothing beyond the GPU's idle time, and the time of copies that could overlap kernels.
-- uses: blocking_calls, host_idle, host_ranges, launch_spans, range_kinds, time_text
CREATE TABLE stalls AS
WITH calls AS (
  SELECT b.*, rank, b.end_ns - b.start_ns AS blocked_ns, label
  FROM blocking_calls b
  ASOF JOIN launch_spans s ON s.process = b.process AND s.thread = b.thread AND b.start_ns > first_ns
  ASOF LEFT JOIN host_ranges r ON r.process = b.process AND r.thread = b.thread AND 2 * b.start_ns >= r.tick
  LEFT JOIN range_stacks USING (stack)
  LEFT JOIN range_kinds USING (label_key)
  WHERE b.start_ns < last_ns
    AND EXISTS (FROM api_calls c WHERE c.process = b.process AND c.correlation = b.correlation)
), places AS (
  SELECT rule, process, thread, arg_max(call, blocked_ns) AS call, arg_max_null(label, blocked_ns) AS label
  FROM (SELECT rule, process, thread, call, label, sum(blocked_ns) AS blocked_ns FROM calls GROUP BY ALL)
  GROUP BY ALL
), totals AS (
  SELECT rule, process, thread, any_value(rank) AS rank, count(*) AS calls, sum(blocked_ns) AS blocked_ns,
         arg_max(start_ns, blocked_ns) AS start_ns, sum(bytes)::BIGINT AS bytes, sum(work_ns) AS work_ns,
         bool_or(is_pageable) AS is_pageable, list(DISTINCT call) AS call_names
  FROM calls GROUP BY rule, process, thread
)
SELECT totals.*, coalesce(idle_ns, 0) AS idle_ns,
       least(blocked_ns, coalesce(idle_ns, 0) + coalesce(work_ns, 0)) AS saving_ns,
       format('{} in all, chiefly in {}{}', time_text(blocked_ns), call, coalesce(' under ' || label, '')) AS blocked
FROM totals JOIN places USING (rule, process, thread)
LEFT JOIN (SELECT process, idle_ns FROM host_idle) USING (process)
