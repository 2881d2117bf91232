-- Each rule's worst finding, if it could win a hundredth of the longest GPU's recorded time after start-up.
-- `rule_findings` is the union of the files in advice/. A counter run has no true timeline, and so no findings.
-- uses: rule_findings, steady_totals
CREATE TABLE worst_findings AS
WITH worthwhile AS (
  SELECT * REPLACE (least(saving_ns, recorded_ns)::BIGINT AS saving_ns, start_ns::BIGINT AS start_ns)
  FROM rule_findings, (SELECT max(recorded_ns) AS recorded_ns FROM steady_totals)
  WHERE (saving_ns > 0 AND saving_ns >= recorded_ns / 100 OR rule = 'memory_leak')
    AND NOT EXISTS (FROM notes WHERE code = 'counter_run')
), distinct_findings AS (
  -- Low utilization is left out where other findings tell its cause.
  FROM worthwhile
  QUALIFY rule <> 'gpu_time_util' OR saving_ns > 2 * coalesce(sum(saving_ns) FILTER (
    rule IN ('gpu_gaps', 'launch_bound', 'tiny_kernels', 'hot_allocations') OR rule LIKE 'cuda_%') OVER (PARTITION BY rank), 0)
)
SELECT rule, saving_ns, saving_ns / recorded_ns AS share, evidence, fix, rank,
       count(DISTINCT rank) OVER (PARTITION BY rule) AS ranks, start_ns,
       (SELECT count(DISTINCT rank) FROM steady_totals) AS job_ranks, process, thread, kernel
FROM distinct_findings
QUALIFY row_number() OVER (PARTITION BY rule ORDER BY saving_ns DESC, leak_bytes DESC, rank) = 1
