-- The chosen kernels, less those of start-up. A kernel with no start time is kept.
-- uses: first_steps
CREATE VIEW steady_kernels AS
SELECT k.* FROM kernels k LEFT JOIN first_steps f
  ON k.host IS NOT DISTINCT FROM f.host AND k.rank IS NOT DISTINCT FROM f.rank AND k.device IS NOT DISTINCT FROM f.device
WHERE coalesce(start_ns >= first_step_ns, true)
