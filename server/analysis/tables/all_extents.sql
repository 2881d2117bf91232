-- When each rank's work on each GPU began and ended, whatever the filters.
-- uses: derived.census, sampled_processes
CREATE TABLE all_extents AS
SELECT session, host, rank, device, min(start_ns) AS start_ns, max(end_ns) AS end_ns
FROM derived.lane_extents ANTI JOIN sampled_processes USING (session, process)
WHERE start_ns IS NOT NULL GROUP BY ALL
