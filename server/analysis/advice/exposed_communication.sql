-- Waiting for a straggler is left to that rule, since overlapping would not end it.
-- uses: steady_totals, steady_waits, stragglers, time_text
SELECT t.rank,
  kernels_ns - compute_ns - least(coalesce(waited_ns, 0), (SELECT coalesce(max(saving_ns), 0) FROM stragglers)) AS saving_ns,
  NULL AS start_ns,
  format('Communication kernels ran for {}, and computation overlapped {:.0f}% of that.{}',
         time_text(communication_ns), greatest(0, 100 - 100 * (kernels_ns - compute_ns) / communication_ns),
         CASE WHEN waited_ns IS NULL THEN ' It may include waiting for other ranks.'
              WHEN waited_ns = 0 THEN ''
              ELSE format(' They waited {} for other ranks.', time_text(waited_ns)) END) AS evidence,
  'Start collectives earlier, on their own stream, and wait for them later; or send less, less often. '
  '--section ranks shows how much is waiting.' AS fix
FROM steady_totals t
LEFT JOIN steady_waits w ON (w.host, w.rank, w.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
WHERE communication_ns > 0
