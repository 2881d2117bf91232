-- Each process with each GPU that it gave work, and when its rank's first work began.
-- uses: derived.census
CREATE TABLE gpu_users AS
SELECT session, process, host, rank, device, min(first_start_ns) OVER (PARTITION BY session, host, rank) AS first_ns
FROM (SELECT DISTINCT session, process, device FROM derived.lane_extents)
JOIN (FROM derived.record_bounds WHERE table_number = 0) USING (session, process)
