-- Kernels of 20 µs or more whose blocks reach at most half of the SMs, for as long as no other kernel
-- ran beside them.
-- uses: brief, counted, kernel_labels, steady_work, time_text
WITH alone AS (
  SELECT *, least(kernels_ns, greatest(0, coalesce(lead(start_ns) OVER (
              PARTITION BY host, rank, device ORDER BY start_ns, end_ns DESC), end_ns) - start_ns)) AS alone_ns
  FROM steady_work WHERE kind IN ('compute', 'communication')
), by_kernel AS (
  SELECT host, rank, device, name_key, sm_count, count(*) AS launches, median(blocks)::BIGINT AS blocks,
         sum(counted_ns) AS total_ns, sum(alone_ns * (1 - alone.blocks / sm_count)) AS saving_ns,
         arg_max(start_ns, duration_ns) AS start_ns
  FROM alone JOIN (SELECT host, device, sm_count FROM devices) USING (host, device)
  WHERE kind = 'compute' AND duration_ns >= 20000 AND alone.blocks BETWEEN 1 AND sm_count / 2
  GROUP BY host, rank, device, name_key, sm_count
)
SELECT rank, sum(saving_ns) AS saving_ns, arg_max(start_ns, saving_ns) AS start_ns,
  format('{} had too few blocks for the GPU''s {} SMs. The costliest is {}.',
         counted(sum(launches), 'launch', 'launches'), sm_count,
         arg_max(format('{}, which ran with {} for {}', brief(label), counted(blocks, 'block', 'blocks'),
                        time_text(total_ns)), saving_ns)) AS evidence,
  'Split the work into more blocks, use a larger batch, or run such kernels side by side on several streams.' AS fix
FROM by_kernel JOIN kernel_labels USING (name_key)
GROUP BY host, rank, device, sm_count
