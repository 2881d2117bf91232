-- answers: What was copied, and how fast?
-- manual: #totals-by-name
-- empty: no copy or memset was recorded
-- offered: 80
-- default: 80
-- timeline: transfer
-- columns:
--   share             share      Time
--   total_ns          duration
--   count             count
--   mean_ns           duration
--   median_ns         duration
--   min_ns            duration
--   max_ns            duration
--   stddev_ns         duration   Std dev
--   bytes             bytes
--   bytes_per_second  bandwidth  Bandwidth
--   direction         name
--   source_kind       text       From
--   destination_kind  text       To
--
-- Copies by direction and kind of memory, and memsets. The bandwidth is of those with a size and a time.
-- A graph's copy that was reported twice counts once, and `repeats` counts the extra records.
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
