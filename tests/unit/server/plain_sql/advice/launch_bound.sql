-- Stretches of ten or more short gaps before late launches. A long gap or a sync ends a stretch, since
-- one graph can hold neither.
-- uses: counted, steady_gaps, time_text
WITH marked AS (
  SELECT *, sum(if(gap_ns >= 1000000 OR cause = 'sync', 1, 0)) OVER (
              PARTITION BY host, rank, device ORDER BY idle_from_ns ROWS UNBOUNDED PRECEDING) AS stretch
  FROM steady_gaps WHERE cause IN ('host_late', 'sync') OR gap_ns >= 1000000
), stretches AS (
  SELECT host, rank, device, stretch, count(*) AS launches, sum(gap_ns + latency_ns) AS idle_ns, min(idle_from_ns) AS start_ns
  FROM marked WHERE cause = 'host_late' AND gap_ns < 1000000 AND NOT in_graph
  GROUP BY ALL HAVING launches >= 10
)
SELECT rank, sum(idle_ns) AS saving_ns, arg_max(start_ns, idle_ns) AS start_ns,
  format('The host launched work more slowly than the GPU ran it: in {}, the GPU waited for {}, {} each on average.',
         counted(count(*), 'stretch', 'stretches'), counted(sum(launches), 'launch', 'launches'),
         time_text(sum(idle_ns) / sum(launches))) AS evidence,
  'Capture these launches in a CUDA graph (in PyTorch, torch.compile with mode="reduce-overhead"), or give '
  'each more work. Profiling slows launches too, so expect somewhat less.' AS fix
FROM stretches
GROUP BY host, rank, device
