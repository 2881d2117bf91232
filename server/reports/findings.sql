-- The advice that matters most. Low utilization is left out where another finding tells its cause.
FROM ranked_advice
WHERE (share >= 0.03 OR rule = 'memory_leak')
  AND NOT (rule = 'gpu_time_util' AND saving_ns <= 2 * (
    SELECT coalesce(sum(saving_ns), 0) FROM ranked_advice WHERE rule IN ('gpu_gaps', 'launch_bound', 'cuda_api_sync')))
ORDER BY rule = 'memory_leak' DESC, saving_ns DESC, rule
LIMIT 3
