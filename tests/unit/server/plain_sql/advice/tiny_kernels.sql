-- Runs of five or more kernels under 5 µs on one stream. Fused, a run would still take as long as its
-- longest kernel, and would have no gaps inside.
-- uses: brief, counted, kernel_labels, steady_work, time_text
WITH marked AS (
  SELECT *, kind = 'compute' AND duration_ns < 5000 AS is_tiny,
         sum(if(NOT is_tiny OR gap_ns >= 100000, 1, 0)) OVER (
           PARTITION BY process, device, stream ORDER BY start_ns, end_ns ROWS UNBOUNDED PRECEDING) AS run
  FROM steady_work
), runs AS (
  SELECT host, rank, device, process, stream, run, count(*) AS members, min(start_ns) AS start_ns,
         sum(counted_ns) AS run_ns, mode(name_key) AS name_key,
         greatest(0, sum(busy_ns + gap_ns) - arg_min(gap_ns, start_ns) - max(duration_ns)) AS saving_ns
  FROM marked WHERE is_tiny
  GROUP BY ALL HAVING members >= 5
), totals AS (
  SELECT rank, count(*) AS number, sum(members) AS members, max(members) AS longest, sum(run_ns) AS run_ns,
         sum(saving_ns) AS saving_ns, arg_max(start_ns, saving_ns) AS start_ns,
         arg_max(name_key, saving_ns) AS name_key
  FROM runs GROUP BY host, rank, device
)
SELECT rank, saving_ns, start_ns,
  format('{} of under 5 µs each ran one after another, in {} of up to {:,}, and took {} in all. One of them is {}.',
         counted(members, 'kernel', 'kernels'), counted(number, 'run', 'runs'), longest,
         time_text(run_ns), brief(label)) AS evidence,
  'Fuse each run into one kernel. In PyTorch, torch.compile does that, as do optimizers with fused=True.' AS fix
FROM totals JOIN kernel_labels USING (name_key)
