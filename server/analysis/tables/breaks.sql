-- The stretches between a rank's windows, in which none of its processes was recorded.
CREATE TABLE breaks AS
SELECT host, rank, start_ns AS end_ns,
       max(coalesce(start_ns + duration_ns, 1::BIGINT << 62)) OVER (
         PARTITION BY host, rank ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS paused_ns
FROM main.windows JOIN (SELECT process, host, rank FROM main.processes) USING (process)
QUALIFY paused_ns < end_ns
