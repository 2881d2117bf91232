-- Runs of five or more kernels under 5 µs on one stream. Fused, a run would still take as long as its
-- longest kernel, and would have no gaps inside.
-- uses: brief, counted, derived.kernel_evidence, kernel_labels, time_text
WITH parts AS (
  -- Of the runs that lie in several slices.
  SELECT host, rank, device, process, stream, run, name, sum(members) AS members, sum(run_ns) AS run_ns,
         sum(covered_ns) AS covered_ns, max(max_ns) AS max_ns, min(start_ns) AS start_ns,
         arg_min(first_gap_ns, start_ns) AS first_gap_ns
  FROM (SELECT *, count(DISTINCT slice) FILTER (begins) OVER (PARTITION BY process, device, stream ORDER BY slice, begins) AS run
        FROM derived.tiny_run_parts)
  WHERE members > 0 GROUP BY ALL
), joined AS (
  SELECT host, rank, device, 1 AS number, sum(members) AS members, sum(members) AS longest, sum(run_ns) AS run_ns,
         greatest(0, sum(covered_ns) - arg_min(first_gap_ns, start_ns) - max(max_ns)) AS saving_ns,
         saving_ns AS most_saving_ns, min(start_ns) AS start_ns, arg_max(name, (members, -start_ns)) AS name
  FROM parts GROUP BY host, rank, device, process, stream, run HAVING sum(members) >= 5
), totals AS (
  SELECT rank, sum(number) AS number, sum(members) AS members, max(longest)::BIGINT AS longest, sum(run_ns) AS run_ns,
         sum(saving_ns) AS saving_ns, arg_max(start_ns, (most_saving_ns, -start_ns)) AS start_ns,
         arg_max(name, (most_saving_ns, -start_ns)) AS name
  FROM (FROM joined UNION ALL BY NAME FROM derived.tiny_runs) GROUP BY host, rank, device
)
SELECT rank, saving_ns, start_ns, name AS kernel,
  format('{} of under 5 µs each ran one after another, in {} of up to {:,}, and took {} in all. One of them is {}.',
         counted(members, 'kernel', 'kernels'), counted(number, 'run', 'runs'), longest,
         time_text(run_ns), brief(label)) AS evidence,
  'Fuse each run into one kernel. In PyTorch, torch.compile does that, as do optimizers with fused=True.' AS fix
FROM totals JOIN kernel_labels USING (name)
