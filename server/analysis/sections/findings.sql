-- answers: Which three changes could save the most time?
-- manual: #advice
-- empty: no rule found a saving of at least 3% of the time
-- companions: findings, start_up
-- default: 110
-- glance: all
-- glance_if: utilization_rows > 0
-- uses: ranked_advice
-- columns:
--   rule       text
--   saving_ns  duration
--   share      share     Time
--   rank       id
--   evidence   name
--
-- The advice that matters most. A straggler comes before the gaps that made it late.
FROM ranked_advice a
WHERE share >= 0.03 OR rule = 'memory_leak'
ORDER BY rule = 'memory_leak' DESC, greatest(saving_ns, (
           SELECT max(g.saving_ns) + 1 FROM ranked_advice g
           WHERE a.rule = 'straggler' AND g.rule = 'gpu_gaps' AND g.rank IS NOT DISTINCT FROM a.rank
             AND g.saving_ns <= 2 * a.saving_ns)) DESC, rule
LIMIT 3
