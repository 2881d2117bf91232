-- PyTorch runs backward on threads of its own, while the thread that asked for it waits.
CREATE TABLE autograd_threads AS
WITH host_threads AS (
  SELECT process, thread, sum(instances) AS instances,
         sum(if(regexp_matches(name, 'autograd::|Backward') OR (name = 'backward' AND domain = 'pytorch'),
                instances, 0)) >= 0.3 * sum(instances) AS is_autograd
  FROM (SELECT process, thread, domain, name, count(*) AS instances FROM main.ranges
        WHERE depth = 0 AND kind NOT LIKE 'python%' GROUP BY ALL)
  GROUP BY process, thread
)
SELECT process, thread, count(*) FILTER (is_autograd) OVER (PARTITION BY process) = 1 AS is_alone
FROM host_threads
QUALIFY is_autograd
