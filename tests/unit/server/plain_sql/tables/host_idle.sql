-- For each process, the most that one of its GPUs could gain if the host never blocked. Of a long gap in the
-- host's own code that is only the wait just before it, and a slow data loader has a fix of its own.
-- uses: steady_gaps
CREATE VIEW host_idle AS
SELECT process, any_value(rank) AS rank, max(idle_ns) AS idle_ns
FROM (
  SELECT process, rank, device, sum(CASE
    WHEN is_loading THEN 0
    WHEN gap_ns < 1000000 OR host_call IS NOT NULL THEN gap_ns + latency_ns
    ELSE least(gap_ns, coalesce(blocked_ns, 0)) END) AS idle_ns
  FROM steady_gaps WHERE cause IN ('host_late', 'sync') GROUP BY ALL)
GROUP BY process
