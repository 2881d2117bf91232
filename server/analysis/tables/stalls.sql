-- Blocking calls by rule and thread. A host that did not block would be ahead by at most that time,
-- which wins nothing beyond the GPU's idle time, and the time of copies that could overlap kernels.
-- uses: host_idle, stalling_calls, time_text
CREATE TABLE stalls AS
WITH places AS (
  SELECT rule, process, thread, arg_max(call, blocked_ns) AS call, arg_max_null(label, blocked_ns) AS label
  FROM (SELECT rule, process, thread, call, label, sum(blocked_ns) AS blocked_ns FROM stalling_calls GROUP BY ALL)
  GROUP BY ALL
), totals AS (
  SELECT rule, process, thread, any_value(rank) AS rank, sum(calls) AS calls, sum(blocked_ns) AS blocked_ns,
         arg_max(start_ns, (max_ns, -start_ns)) AS start_ns, sum(bytes)::BIGINT AS bytes, sum(work_ns) AS work_ns,
         bool_or(is_pageable) AS is_pageable, list(DISTINCT call) AS call_names
  FROM stalling_calls GROUP BY rule, process, thread
)
SELECT totals.*, coalesce(idle_ns, 0) AS idle_ns,
       least(blocked_ns, coalesce(idle_ns, 0) + coalesce(work_ns, 0)) AS saving_ns,
       format('{} in all, chiefly in {}{}', time_text(blocked_ns), call, coalesce(' under ' || label, '')) AS blocked
FROM totals JOIN places USING (rule, process, thread)
LEFT JOIN (SELECT process, idle_ns FROM host_idle) USING (process)
