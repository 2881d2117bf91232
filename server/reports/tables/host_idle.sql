-- For each process, the most that one of its GPUs could gain if the host were always ahead.
CREATE VIEW host_idle AS
SELECT process, any_value(rank) AS rank, max(idle_ns) AS idle_ns
FROM (SELECT process, rank, device, sum(gap_ns) AS idle_ns FROM gaps
      WHERE cause IN ('host_late', 'sync') GROUP BY ALL)
GROUP BY process
