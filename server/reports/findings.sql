-- The advice that matters most. Low utilization is left out where other findings tell its cause, and a straggler
-- comes before the gaps that made it late.
FROM ranked_advice a
WHERE (share >= 0.03 OR rule = 'memory_leak')
  AND NOT (rule = 'gpu_time_util' AND saving_ns <= 2 * (
    SELECT coalesce(sum(saving_ns), 0) FROM ranked_advice
    WHERE rule IN ('gpu_gaps', 'launch_bound', 'tiny_kernels', 'hot_allocations') OR rule LIKE 'cuda_%'))
ORDER BY rule = 'memory_leak' DESC, greatest(saving_ns, (
           SELECT max(g.saving_ns) + 1 FROM ranked_advice g
           WHERE a.rule = 'straggler' AND g.rule = 'gpu_gaps' AND g.rank IS NOT DISTINCT FROM a.rank
             AND g.saving_ns <= 2 * a.saving_ns)) DESC, rule
LIMIT 3
