-- answers: Which rank do the others wait for?
-- manual: #ranks
-- empty: no communication kernel was recorded
-- companions: hang, ranks, collectives
-- offered: 110
-- worst: state IS NOT DISTINCT FROM 'missing' DESC, coalesce(delayed_others_ns, 0) DESC, coalesce(waited_ns, 0) DESC
-- keeps: The ranks that are missing, then those that delayed the others most
-- timeline: rank
-- uses: collective_waits, gpu_totals, rank_progress, rank_waits
-- columns:
--   rank               id
--   device             id
--   collectives        count
--   communication_ns   duration
--   overlap_share      share     Overlap
--   waited_ns          duration
--   waited_for         id
--   times_last         count
--   delayed_others_ns  duration
--   state              text
--   last_collective    name
--
-- For each rank's GPU: its communication, how long it waited for the others and they for it, and how far
-- it came.
SELECT p.host, p.rank, p.device, coalesce(collectives, 0) AS collectives, communication_ns, overlap_ns,
       overlap_ns / nullif(communication_ns, 0) AS overlap_share, waited_ns, times_last, delayed_others_ns,
       matched, matched_by, state, last_collective, waited_for
FROM rank_progress p
LEFT JOIN rank_waits('collective_waits') w ON (p.host, p.rank, p.device) IS NOT DISTINCT FROM (w.host, w.rank, w.device)
LEFT JOIN gpu_totals t ON (p.host, p.rank, p.device) IS NOT DISTINCT FROM (t.host, t.rank, t.device)
WHERE collectives IS NOT NULL
   OR (p.device IS NULL AND (p.rank IN (SELECT rank FROM processes)
                              OR (state = 'not recorded' AND getvariable('ranks') IS NULL)))
ORDER BY p.rank, p.host, p.device
