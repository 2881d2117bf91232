-- uses: steady_waits, stragglers, time_text
WITH waits AS MATERIALIZED (
  FROM steady_waits WHERE matched > 0
)
SELECT w.rank, saving_ns, worst_ns AS start_ns,
  format('{} came last to {} of {:,} collectives among the {} GPUs recorded, and the others waited {} for it.{}{}',
         coalesce('Rank ' || w.rank, 'GPU ' || w.device), times_last, matched,
         (SELECT count(*) FROM waits),
         time_text(delayed_others_ns), cause,
         if(matched_by = 'order of kernels', ' This is inferred from the order and times of communication kernels.', '')) AS evidence,
  'Compare its report with another rank''s (--ranks, --device): look for uneven batches, slow data loading, a busy '
  'host or a throttled GPU.' AS fix
FROM stragglers s
JOIN waits w ON (w.host, w.rank, w.device) IS NOT DISTINCT FROM (s.host, s.rank, s.device)
