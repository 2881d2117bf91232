-- Stretches of ten or more short gaps before late launches. A long gap or a sync ends a stretch, since
-- one graph can hold neither.
-- uses: counted, derived.gap_evidence, time_text
WITH joined AS (
  -- Those that lie in several slices.
  SELECT host, rank, device, stretch, 1 AS stretches, sum(launches) AS launches, sum(idle_ns) AS idle_ns,
         sum(idle_ns) AS most_idle_ns, min(start_ns) AS start_ns
  FROM (SELECT *, sum(begins::INT) OVER (PARTITION BY host, rank, device ORDER BY slice, begins) AS stretch
        FROM derived.launch_stretch_parts)
  GROUP BY host, rank, device, stretch HAVING sum(launches) >= 10
)
SELECT rank, sum(idle_ns) AS saving_ns, arg_max(start_ns, (most_idle_ns, -start_ns)) AS start_ns,
  format('The host launched work more slowly than the GPU ran it: in {}, the GPU waited for {}, {} each on average.',
         counted(sum(stretches), 'stretch', 'stretches'), counted(sum(launches), 'launch', 'launches'),
         time_text(sum(idle_ns) / sum(launches))) AS evidence,
  'Capture these launches in a CUDA graph (in PyTorch, torch.compile with mode="reduce-overhead"), or give '
  'each more work. Profiling slows launches too, so expect somewhat less.' AS fix
FROM (FROM joined UNION ALL BY NAME FROM derived.launch_stretches)
GROUP BY host, rank, device
