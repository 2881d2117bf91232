-- title: nvtx_gpu_proj_sum
-- answers: As in `nsys stats`: the GPU time of each range
-- manual: nsys-reports.md
-- empty: no range launched GPU work
-- uses: derived.projections, nsys_times_of
--
-- nsys's projection of ranges on to the GPU. Comparing each range with each call of its thread would
-- be quadratic. So time is cut into cells of each power of 8: a range lies in one or two cells of
-- the next width above its length, and meets only the calls in those.
WITH totals AS (
  SELECT nsys_range_name(domain, name) AS label, nsys_range_style(is_start_end) AS style, projected_total AS total,
         range_ns AS range_total, instances, operations AS operation_total, levels / instances AS mean_level, children,
         nsys_times_of(projected_mean, projected_median, projected_min, projected_max, projected_stddev) AS times
  FROM derived.projections WHERE instances > 0
)
SELECT
  label AS "Range",
  style AS "Style",
  total AS "Total Proj Time (ns)",
  range_total AS "Total Range Time (ns)",
  instances AS "Range Instances",
  times."Avg (ns)" AS "Proj Avg (ns)",
  times."Med (ns)" AS "Proj Med (ns)",
  times."Min (ns)" AS "Proj Min (ns)",
  times."Max (ns)" AS "Proj Max (ns)",
  times."StdDev (ns)" AS "Proj StdDev (ns)",
  operation_total AS "Total GPU Ops",
  nsys_tenths(operation_total / instances) AS "Avg GPU Ops",
  nsys_tenths(mean_level) AS "Avg Range Lvl",
  nsys_tenths(children / instances) AS "Avg Num Child"
FROM totals
ORDER BY total DESC, label, style
