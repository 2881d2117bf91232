-- uses: all_extents, derived.chosen_work, gpu_users
CREATE VIEW work_extents AS
SELECT host, rank, device, min(start_ns) AS start_ns, max(end_ns) AS end_ns FROM derived.chosen_extents GROUP BY ALL
-- The GPUs that are left out keep theirs, so that the summaries which they share with the others still hold.
UNION ALL
SELECT e.host, e.rank, e.device, start_ns, end_ns
FROM all_extents e ANTI JOIN (FROM gpu_users WHERE of_process(process)) u
  ON (u.host, u.rank, u.device) IS NOT DISTINCT FROM (e.host, e.rank, e.device)
