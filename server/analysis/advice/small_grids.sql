-- Kernels of 20 µs or more whose blocks reach at most half of the SMs, for as long as no other kernel
-- ran beside them.
-- uses: brief, counted, derived.kernel_evidence, kernel_labels, time_text
WITH alone AS (
  -- What follows a slice's last kernel is in a later slice.
  SELECT g.* REPLACE (least(alone_ns, n.start_ns - last_start_ns) AS alone_ns)
  FROM derived.small_grids g ASOF LEFT JOIN derived.first_kernels n
    ON n.host = g.host AND n.rank IS NOT DISTINCT FROM g.rank AND n.device = g.device AND last_start_ns < n.start_ns
), by_grid AS (
  SELECT host, rank, device, name, sm_count, blocks, sum(launches) AS launches, sum(total_ns) AS total_ns,
         sum(alone_ns) AS alone_ns, max(max_ns) AS max_ns, arg_max(start_ns, (max_ns, -start_ns)) AS start_ns,
         sum(sum(launches)) OVER (kernel ORDER BY blocks) AS so_far, sum(sum(launches)) OVER kernel AS in_all
  FROM alone JOIN (SELECT host, device, sm_count FROM devices) USING (host, device)
  WHERE blocks <= sm_count / 2
  GROUP BY host, rank, device, name, sm_count, blocks
  WINDOW kernel AS (PARTITION BY host, rank, device, name)
), by_kernel AS (
  SELECT host, rank, device, name, sm_count, sum(launches) AS launches,
         -- The median.
         ((min(blocks) FILTER (2 * so_far >= in_all) + min(blocks) FILTER (2 * so_far > in_all)) / 2)::BIGINT AS blocks,
         sum(total_ns) AS total_ns, sum(alone_ns * (1 - by_grid.blocks / sm_count)) AS saving_ns,
         arg_max(start_ns, (max_ns, -start_ns)) AS start_ns
  FROM by_grid GROUP BY host, rank, device, name, sm_count
)
SELECT rank, sum(saving_ns) AS saving_ns, arg_max(start_ns, saving_ns) AS start_ns, arg_max(name, saving_ns) AS kernel,
  format('{} had too few blocks for the GPU''s {} SMs. The costliest is {}.',
         counted(sum(launches), 'launch', 'launches'), sm_count,
         arg_max(format('{}, which ran with {} for {}', brief(label), counted(blocks, 'block', 'blocks'),
                        time_text(total_ns)), saving_ns)) AS evidence,
  'Split the work into more blocks, use a larger batch, or run such kernels side by side on several streams.' AS fix
FROM by_kernel JOIN kernel_labels USING (name)
GROUP BY host, rank, device, sm_count
