-- A GPU that delays the others at least twice as much as any typical other one does.
WITH waits AS (
  SELECT *, count(*) OVER () AS members,
         (sum(delayed_others_ns) OVER () - delayed_others_ns) / nullif(members - 1, 0) AS others_ns
  FROM rank_waits WHERE matched > 0
)
SELECT rank, delayed_others_ns AS saving_ns, worst_ns AS start_ns,
  format('{} came last to {} of {:,} collectives, of the {} GPUs recorded, and the others waited {} for it.{}',
         coalesce('Rank ' || rank, 'GPU ' || device), times_last, matched, members, time_text(delayed_others_ns),
         if(matched_by = 'order of kernels', ' This is inferred from the order of communication kernels.', '')) AS evidence,
  'Compare its report with another''s (--ranks, --device): look for uneven batches, slow data loading, a busy '
  'host or a throttled GPU.' AS fix
FROM waits
WHERE times_last >= 3 AND delayed_others_ns >= 2 * others_ns
