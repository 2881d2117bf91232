-- For each process, the most that one of its GPUs could gain if the host never blocked.
-- uses: derived.gap_evidence
CREATE VIEW host_idle AS SELECT process, max(idle_ns) AS idle_ns FROM derived.host_gains GROUP BY process
