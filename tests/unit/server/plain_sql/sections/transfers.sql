-- uses: repeated_copies
WITH transfers AS (
  SELECT direction, source_kind, destination_kind, bytes, coalesce(merged_ns, duration_ns) AS duration_ns,
         coalesce(records - 1, 0) AS repeats
  FROM (FROM memcpys ANTI JOIN repeated_copies USING (session, process, correlation, graph_node)
        UNION ALL BY NAME
        SELECT DISTINCT ON (session, process, correlation, graph_node) *
        FROM memcpys JOIN repeated_copies USING (session, process, correlation, graph_node))
  UNION ALL
  SELECT 'memset', NULL, NULL, bytes, duration_ns, 0 FROM memsets
), grouped AS (
  SELECT direction, source_kind, destination_kind, sum(bytes) AS bytes, duration_stats(duration_ns) AS stats,
         sum(bytes) FILTER (duration_ns IS NOT NULL) AS timed_bytes,
         sum(duration_ns) FILTER (bytes IS NOT NULL) AS sized_ns, sum(repeats) AS repeats
  FROM transfers
  GROUP BY direction, source_kind, destination_kind
)
SELECT share_of(stats.total_ns) AS share, stats.*, bytes,
       try_cast(1e9 * timed_bytes / nullif(sized_ns, 0) AS BIGINT) AS bytes_per_second,
       direction, source_kind, destination_kind, repeats
FROM grouped
ORDER BY stats.total_ns DESC NULLS LAST, direction, source_kind, destination_kind
