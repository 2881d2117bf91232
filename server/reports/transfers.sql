-- Copies by direction and kind of memory, and memsets. The bandwidth is of those with a size and a time.
-- Some CUPTI releases report one copy node of a graph launch twice; `repeats` counts the extra records.
WITH transfers AS (
  SELECT direction, source_kind, destination_kind, bytes, duration_ns,
         if(graph_node IS NULL, NULL, (process, correlation, graph_node)) AS node
  FROM memcpys
  UNION ALL
  SELECT 'memset', NULL, NULL, bytes, duration_ns, NULL FROM memsets
), grouped AS (
  SELECT direction, source_kind, destination_kind, sum(bytes) AS bytes, duration_stats(duration_ns) AS stats,
         sum(bytes) FILTER (duration_ns IS NOT NULL) AS timed_bytes,
         sum(duration_ns) FILTER (bytes IS NOT NULL) AS sized_ns, count(node) - count(DISTINCT node) AS repeats
  FROM transfers
  GROUP BY direction, source_kind, destination_kind
)
SELECT share_of(stats.total_ns) AS share, stats.*, bytes,
       try_cast(1e9 * timed_bytes / nullif(sized_ns, 0) AS BIGINT) AS bytes_per_second,
       direction, source_kind, destination_kind, repeats
FROM grouped
ORDER BY stats.total_ns DESC NULLS LAST, direction, source_kind, destination_kind
