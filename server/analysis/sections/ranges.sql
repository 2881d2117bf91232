-- answers: Which range or operator launched the work?
-- manual: #ranges
-- empty: no NVTX range or operator was recorded. `kernwire run --pytorch` adds them to a script
-- offered: 60
-- default: 100
-- glance: 20
-- glance_if: utilization_rows = 0 AND (kernels_rows > 0 OR NOT overview_has_counters)
-- rows: 1000
-- worst: greatest(coalesce(gpu_share, 0), coalesce(share, 1)) DESC, total_ns DESC
-- tree: depth
-- keeps: The ranges with the largest share of GPU or host time, and their parents. They stay a tree
-- timeline: range, name, start_ns=longest_start_ns, duration_ns=max_ns, process=longest_process
-- uses: derived.range_tree, stats_of
-- columns:
--   gpu_share   share     GPU
--   gpu_ns      duration  GPU time
--   share       share     Time
--   total_ns    duration
--   count       count
--   mean_ns     duration
--   median_ns   duration
--   min_ns      duration
--   max_ns      duration
--   stddev_ns   duration  Std dev
--   name        name      Range
--
-- Ranges as a tree, parents first, with the GPU time of what was launched inside them on their thread.
-- A range's figures include those of the ranges under it.
WITH RECURSIVE nodes AS MATERIALIZED (
  SELECT *, row_number() OVER (ORDER BY gpu_ns DESC, stats.total_ns DESC NULLS LAST, domain, label) AS position
  FROM (SELECT *, stats_of(count, recorded_total, recorded_mean, recorded_median, recorded_min, recorded_max, recorded_stddev) AS stats
        FROM derived.range_nodes WHERE count > 0)
), tree AS (
  SELECT node, [position] AS positions, label AS path FROM nodes WHERE parent IS NULL
  UNION ALL
  SELECT n.node, list_append(positions, n.position), concat(tree.path, ' / ', n.label)
  FROM tree JOIN nodes n ON n.parent = tree.node
)
SELECT if(stats.total_ns IS NULL, NULL, covered_ns / (SELECT nullif(sum(added_ns), 0) FROM nodes)) AS share, stats.*,
       gpu_ns / nullif((SELECT sum(gpu_ns) FROM derived.counted_total), 0) AS gpu_share, gpu_ns, own_gpu_ns,
       operations AS gpu_operations, len(positions) - 1 AS depth, kind, domain, label AS name, path,
       longest_start_ns, longest_process
FROM tree JOIN nodes USING (node)
ORDER BY positions
