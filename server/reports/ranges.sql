-- Ranges as a tree, parents first, with the GPU time of what was launched inside them on their thread.
-- A range's figures include those of the ranges inside it.
WITH RECURSIVE launched AS MATERIALIZED (
  SELECT process, thread, 2 * call_start_ns AS tick, sum(sum(duration_ns)) OVER so_far AS gpu_ns,
         sum(count(*)) OVER so_far AS operations
  FROM (SELECT * REPLACE (coalesce(caller, thread) AS thread)
        FROM launched_work LEFT JOIN backward_callers USING (process, thread))
  WHERE call_start_ns IS NOT NULL
  GROUP BY process, thread, call_start_ns
  WINDOW so_far AS (PARTITION BY process, thread ORDER BY call_start_ns ROWS UNBOUNDED PRECEDING)
), instances AS (
  SELECT any_value(label_key) AS label_key, any_value(duration_ns) AS duration_ns,
         any_value(if(nests, path, own_path)) FILTER (sign = 1) AS node,
         any_value(if(nests, xor(path, own_path), 0)) FILTER (sign = 1) AS parent,
         sum(-sign * coalesce(gpu_ns, 0)) AS gpu_ns, sum(-sign * coalesce(operations, 0)) AS operations
  FROM nesting e
  ASOF LEFT JOIN launched l ON l.process = e.process AND l.thread = e.thread AND e.tick > l.tick
  GROUP BY id
), grouped AS MATERIALIZED (
  SELECT node, min(parent) AS parent, min(label_key) AS label_key, duration_stats(duration_ns) AS stats,
         sum(gpu_ns) AS gpu_ns, sum(operations) AS operations
  FROM instances GROUP BY node
), nodes AS MATERIALIZED (
  -- Ranges that overlap without nesting can leave a node with no parent.
  SELECT * REPLACE (if(parent IN (SELECT node FROM grouped), parent, NULL) AS parent),
         row_number() OVER (ORDER BY gpu_ns DESC, stats.total_ns DESC NULLS LAST, domain, label) AS position
  FROM grouped JOIN range_kinds USING (label_key)
), tree AS (
  SELECT node, [position] AS positions, label AS path FROM nodes WHERE parent IS NULL
  UNION ALL
  SELECT n.node, list_append(positions, n.position), concat(tree.path, ' / ', n.label)
  FROM tree JOIN nodes n ON n.parent = tree.node
)
SELECT stats.total_ns / nullif(sum(stats.total_ns) FILTER (parent IS NULL) OVER (), 0) AS share, stats.*,
       gpu_ns / nullif((SELECT sum(duration_ns) FROM gpu_work), 0) AS gpu_share, gpu_ns,
       gpu_ns - coalesce(inner_ns, 0) AS own_gpu_ns, operations AS gpu_operations,
       len(positions) - 1 AS depth, kind, domain, label AS name, path
FROM tree JOIN nodes USING (node)
LEFT JOIN (SELECT parent AS node, sum(gpu_ns) AS inner_ns FROM nodes GROUP BY parent) USING (node)
ORDER BY positions
