-- PyTorch runs backward on threads of its own, while the thread that asked for it waits.
-- uses: derived.range_census
CREATE TABLE autograd_threads AS
WITH host_threads AS (
  SELECT process, thread,
         sum(if(regexp_matches(example, 'autograd::|Backward') OR (example = 'backward' AND domain = 'pytorch'),
                outermost, 0)) >= 0.3 * sum(outermost) AS is_autograd
  FROM derived.range_groups WHERE outermost > 0 AND kind NOT LIKE 'python%'
  GROUP BY process, thread
)
SELECT process, thread, count(*) FILTER (is_autograd) OVER (PARTITION BY process) = 1 AS is_alone
FROM host_threads
QUALIFY is_autograd
