-- Calls in which the host waited for the GPU. A copy or memset counts where it was seen to: its call
-- returned no earlier than the work began. `rule` is the advice that covers the call.
-- uses: all_work, launch_calls
CREATE TABLE blocking_calls AS
WITH transfers AS (
  SELECT *,
    CASE
      WHEN kind = 'memset' THEN if(call NOT LIKE '%Async%', 'cuda_memset_sync', NULL)
      WHEN call LIKE '%Async%' THEN if(is_pageable, 'cuda_memcpy_async', NULL)
      WHEN direction LIKE '%H%' THEN 'cuda_memcpy_sync'
    END AS rule
  FROM all_work JOIN launch_calls USING (session, process, correlation)
  WHERE kind IN ('copy', 'memset') AND call ILIKE '%mem%'
    AND (call_end_ns >= if(kind = 'memset', end_ns, start_ns) OR is_pageable)
)
SELECT process, thread, correlation, any_value(rule) AS rule, any_value(call) AS call,
       min(call_start_ns) AS start_ns, max(call_end_ns) AS end_ns, sum(bytes)::BIGINT AS bytes,
       sum(duration_ns)::BIGINT AS work_ns, bool_or(is_pageable) AS is_pageable
FROM transfers
WHERE rule IS NOT NULL AND call_end_ns IS NOT NULL
GROUP BY process, thread, correlation
UNION ALL BY NAME
SELECT process, thread, correlation, 'cuda_api_sync' AS rule, name AS call, start_ns,
       start_ns + duration_ns AS end_ns
FROM main.api_calls
WHERE name LIKE '%Synchronize%' AND duration_ns IS NOT NULL
-- The driver's call inside the runtime's is the same wait.
QUALIFY coalesce(start_ns >= max(start_ns + duration_ns) OVER (
  PARTITION BY process, thread ORDER BY start_ns, duration_ns DESC
  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
