-- answers: How near is each kernel to the GPU's peaks?
-- manual: #roofline
-- empty: no kernel has floating-point operations, DRAM traffic and a time. Try `kernwire run --counters roofline`
-- needs: counters
-- uses: measured_labels, measured_launches
-- columns:
--   roof?              text
--   roof_share?        share      Of roof
--   precision          text
--   flops_per_byte?    ratio      FLOP/B
--   flops_per_second?  flops      FLOP/s
--   bytes_per_second?  bandwidth  Bandwidth
--   mean_ns?           duration
--   label              name       Kernel
--
-- Each measured kernel under the roof of the precision that would take it longest at the peak.
WITH precisions AS (
  SELECT name, duration_ns, dram_bytes, dram_peak, unnest([
    {'precision': 'single', 'flops': single_flops, 'peak': single_peak},
    {'precision': 'double', 'flops': double_flops, 'peak': double_peak},
    {'precision': 'half', 'flops': half_flops, 'peak': half_peak},
    {'precision': 'tensor', 'flops': tensor_flops, 'peak': tensor_peak}], recursive := true)
  FROM measured_launches WHERE duration_ns > 0 AND dram_bytes IS NOT NULL AND NOT lacks_flops
), rates AS (
  SELECT name, "precision", sum(duration_ns) AS total_ns, count(*) AS launches,
         sum(flops) / nullif(sum(dram_bytes), 0) AS flops_per_byte, 1e9 * sum(flops) / total_ns AS flops_per_second,
         1e9 * sum(dram_bytes) / total_ns AS bandwidth, nullif(avg(peak), 0) AS peak_flops_per_second,
         nullif(avg(dram_peak), 0) AS peak_bandwidth
  FROM precisions WHERE flops IS NOT NULL GROUP BY name, "precision" HAVING sum(flops) > 0
), placed AS (
  SELECT *, if(peak_flops_per_second + peak_bandwidth IS NOT NULL,
               least(peak_flops_per_second, flops_per_byte * peak_bandwidth), NULL) AS reachable
  FROM rates
  QUALIFY row_number() OVER (PARTITION BY name
    ORDER BY flops_per_second / peak_flops_per_second DESC NULLS LAST, flops_per_second DESC, "precision") = 1
)
SELECT CASE WHEN reachable < peak_flops_per_second THEN 'memory' WHEN reachable IS NOT NULL THEN 'compute' END AS roof,
       flops_per_second / reachable AS roof_share, "precision", flops_per_byte, flops_per_second,
       try_cast(bandwidth AS BIGINT) AS bytes_per_second, peak_flops_per_second,
       try_cast(peak_bandwidth AS BIGINT) AS peak_bytes_per_second, launches,
       try_cast(total_ns / launches AS BIGINT) AS mean_ns, label, name
FROM placed JOIN measured_labels USING (name)
ORDER BY total_ns DESC, name
